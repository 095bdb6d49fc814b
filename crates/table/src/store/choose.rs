//! Chooses the members of a file to read: those that the source names, or else a clear default.

use std::collections::BTreeSet;

use unbraid_core::text::list;

use super::member::{Member, Store, StoreKind};
use crate::sheet::pattern::matches;
use crate::sheet::{Kind, Purpose, Request, Role};
use crate::{Error, Result};

pub(super) struct MemberChoice {
    /// The indices of the chosen members, in the file's order. Never empty.
    pub members: Vec<usize>,
    /// The source's part that names these members. Empty for the whole file.
    pub name: String,
    /// The columns to take from them.
    pub pattern: Option<String>,
    /// Whether the members were guessed, because the source named none.
    pub guessed: bool,
}

impl MemberChoice {
    fn new(members: Vec<usize>, name: &str) -> Option<Self> {
        (!members.is_empty()).then(|| Self {
            members,
            name: name.trim_end_matches('/').to_owned(),
            pattern: None,
            guessed: false,
        })
    }

    fn with(mut self, pattern: &str) -> Self {
        self.pattern = Some(pattern.to_owned());
        self
    }
}

impl Store {
    /// Resolves a source's part: a member, a group or a list of members, each with optional
    /// columns.
    pub(super) fn choose(&self, request: Request) -> Result<MemberChoice> {
        let purpose = request.purpose;
        let guess = || {
            let mut choice = self.plain("", purpose)?;
            choice.guessed = true;
            Some(choice)
        };
        let Some(part) = request.part else {
            let unsure = || Error::which_member(request.path, purpose.noun(), &self.choices());
            return guess().ok_or_else(unsure);
        };
        let chosen = self.named(part, purpose).or_else(|| {
            let (name, pattern) = part.split_once(':')?;
            Some(self.named(name, purpose)?.with(pattern))
        });
        let chosen = chosen.or_else(|| match self.form {
            StoreKind::Columns => Some(self.columns("")?.with(part)),
            StoreKind::Arrays => self.listed(part),
            StoreKind::Single => None,
        });
        let chosen = chosen.or_else(|| Some(guess()?.with(part)));
        chosen.ok_or_else(|| self.unknown(request))
    }

    pub(super) fn unknown(&self, request: Request) -> Error {
        let part = request.part.unwrap_or_default();
        Error::no_member(request.path, part, &self.choices())
    }

    /// The members, as a message lists them.
    pub fn choices(&self) -> String {
        list(&Vec::from_iter(self.members.iter().map(Member::to_string)))
    }

    fn matching(&self, fits: impl Fn(&Member) -> bool) -> Vec<usize> {
        (0..self.members.len())
            .filter(|&member| fits(&self.members[member]))
            .collect()
    }

    fn one(&self, member: usize) -> Option<MemberChoice> {
        MemberChoice::new(vec![member], &self.members[member].name)
    }

    /// The member or group of this name.
    fn named(&self, part: &str, purpose: Purpose) -> Option<MemberChoice> {
        let name = part.trim_matches('/');
        let is_named = |member: &Member| {
            member.name == name || Some(&*member.name) == name.strip_suffix(".npy")
        };
        match self.members.iter().position(is_named) {
            _ if self.form == StoreKind::Single => None,
            Some(member) if self.members[member].width() == 1 => {
                // A column that is named in full is used even if it looks like an id.
                Some(self.one(member)?.with(self.members[member].split_name().1))
            }
            Some(member) => self.one(member),
            None => self.plain(&format!("{name}/"), purpose),
        }
    }

    /// Several members, such as `shape,size`. A name may leave out the group of the one before.
    fn listed(&self, part: &str) -> Option<MemberChoice> {
        let (mut all, mut group) = (BTreeSet::new(), "");
        for term in part.split(',').map(str::trim) {
            let found = |term: &str| {
                Some(self.matching(|member| matches(term, &member.name)))
                    .filter(|found| !found.is_empty())
            };
            let found = found(&format!("{group}{term}")).or_else(|| found(term))?;
            group = self.members[found[0]].split_name().0;
            all.extend(found);
        }
        Some(MemberChoice::new(all.into_iter().collect(), part)?.with("*"))
    }

    /// The members of a group that have one axis, if they are of one length.
    fn columns(&self, group: &str) -> Option<MemberChoice> {
        let members = self.matching(|member| {
            member.split_name().0 == group
                && (member.shape.len() == 1 || !member.kind.is_readable())
        });
        let length = |&member: &usize| self.members[member].shape.first();
        let lengths = BTreeSet::from_iter(members.iter().filter_map(length));
        MemberChoice::new(members, group).filter(|_| lengths.len() == 1)
    }

    /// The default members of `group` for this purpose, or `None` if the choice is not clear.
    fn plain(&self, group: &str, purpose: Purpose) -> Option<MemberChoice> {
        let inside = |member: &Member| member.name.starts_with(group);
        if let [only] = self.matching(inside)[..] {
            return self.one(only);
        }
        let is_matrix =
            |member: &Member| inside(member) && member.is_table() && member.shape.len() == 2;
        let usual = |members: &[usize]| {
            purpose.usual(members.iter().map(|&at| (at, &*self.members[at].name)))
        };
        let matrices = self.matching(is_matrix);
        let serves = |purpose: Purpose, member: &Member| purpose.rank(&member.name).is_some();
        if matches!(purpose, Purpose::Codes | Purpose::Samples) || purpose.is_points() {
            let fitting = self.matching(|member| {
                let is_images = purpose == Purpose::Inputs && member.shape.len() > 2;
                (is_matrix(member) || (is_images && inside(member)))
                    && member.kind.is_numeric()
                    && (serves(purpose, member) || !serves(Purpose::Factors, member))
            });
            let is_float =
                |&at: &usize| matches!(self.members[at].kind, Kind::Number { whole: false, .. });
            let floats = Vec::from_iter(fitting.iter().copied().filter(is_float));
            // In AnnData, a lone embedding is not preferred to X, which is the data itself.
            let is_annotated = self.members.iter().any(|member| member.role == Role::Index)
                && self.form == StoreKind::Arrays;
            return match (usual(&fitting), &fitting[..], &floats[..]) {
                (Some(member), ..) | (_, &[member], _) => self.one(member),
                (_, _, &[member]) if !is_annotated && purpose != Purpose::Inputs => {
                    self.one(member)
                }
                (_, [], _) => self.columns(group),
                _ => None,
            };
        }
        // If the members are a table's columns, all are factors, even if one is called `label`.
        let is_table = self.form == StoreKind::Columns || matrices.is_empty();
        if let Some(member) = usual(&matrices) {
            return self.one(member);
        }
        let obs = self.columns(&format!("{group}obs/"));
        if let Some(columns) = obs.or_else(|| self.columns(group).filter(|_| is_table)) {
            return Some(columns);
        }
        let fitting = self.matching(|member| {
            inside(member)
                && member.role == Role::Data
                && (member.is_table() || member.kind == Kind::Pickled)
                && !serves(Purpose::Codes, member)
        });
        let groups = BTreeSet::from_iter(fitting.iter().map(|&at| self.members[at].split_name().0));
        let named = groups
            .iter()
            .map(|&name| (name, name.trim_end_matches('/')));
        let all_columns = fitting.iter().all(|&at| self.members[at].shape.len() == 1);
        match (usual(&fitting), purpose.usual(named), &fitting[..]) {
            (_, Some(group), _) => self.columns(group),
            (Some(member), ..) | (_, _, &[member]) => self.one(member),
            _ if all_columns && groups.len() == 1 => self.columns(groups.first()?),
            _ => None,
        }
    }
}
