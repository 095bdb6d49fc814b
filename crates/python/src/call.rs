//! Runs the library on a worker thread, while the calling thread runs its Python callbacks.
//!
//! Only the calling thread ever takes the interpreter lock. So Ctrl-C reaches it, a notebook shows
//! its output, and callbacks see its thread-local state, such as `torch.no_grad`.
//!
//! A brief call, such as encoding one row, takes less time than starting a thread. It runs on the
//! calling thread, and its messages are delivered when it has ended.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use unbraid::{Context, Error, Failure, Frame, Monitor, NumpyArray, Stage};

use crate::errors::{named, raise};
use crate::frames::Parts;
use crate::this_thread;

const POLL: Duration = Duration::from_millis(100);
const STACK: usize = 16 << 20;

/// The arguments that every long call takes.
#[derive(FromPyObject)]
pub struct Call {
    /// A Python object with the methods of a [`Monitor`].
    monitor: Py<PyAny>,
    threads: Option<usize>,
    device: String,
    encoding: Option<String>,
    /// The column on which the parts of a table are joined.
    id: Option<String>,
    /// A list of the tables in memory, each with the name that sources use for it.
    tables: Py<PyAny>,
    /// A list of the arrays in memory, each as its name, type, shape and bytes.
    arrays: Py<PyAny>,
    /// Whether the work is too small to be worth a thread.
    pub is_brief: bool,
}

/// A call's arguments, copied out of Python.
struct Arguments {
    context: Context,
    /// Each table's name, and the parts that are still to be joined.
    tables: Vec<(String, Vec<(String, Frame)>)>,
    id: Option<String>,
}

impl Arguments {
    /// The context to work in, with the tables joined and added.
    fn into_context(mut self) -> unbraid::Result<Context> {
        for (name, parts) in self.tables {
            let table = Frame::gather(parts, self.id.as_deref(), &self.context)?;
            self.context.add_table(&name, table);
        }
        Ok(self.context)
    }
}

type Question = Box<dyn FnOnce(Python, &Py<PyAny>) -> PyResult<()> + Send>;

enum Event {
    Ask(Question),
    Finished,
}

/// The channel from the worker thread back to the calling thread.
pub struct Link {
    events: Sender<Event>,
    is_stopped: AtomicBool,
    /// The calling thread polls the progress, so that a training step never waits for Python.
    done: AtomicU64,
    losses: Mutex<Vec<(String, f64)>>,
}

impl Link {
    fn new() -> (Arc<Self>, Receiver<Event>) {
        let (events, inbox) = mpsc::channel();
        let link = Self {
            events,
            is_stopped: AtomicBool::new(false),
            done: AtomicU64::new(0),
            losses: Mutex::default(),
        };
        (Arc::new(link), inbox)
    }

    fn tell(&self, task: impl FnOnce(Python, &Py<PyAny>) -> PyResult<()> + Send + 'static) {
        // Sending cannot fail, because the calling thread receives until the work ends.
        let _ = self.events.send(Event::Ask(Box::new(task)));
    }

    /// Runs `task` on the calling thread, and waits for it. If it raises an exception, that is
    /// re-raised when the work ends.
    pub fn ask<T: Send + 'static>(
        &self,
        task: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let (reply, answer) = mpsc::channel();
        self.tell(move |py, _| task(py).map(|value| drop(reply.send(value))));
        answer.recv().map_err(|_| "it raised an exception".into())
    }

    fn say(&self, method: &'static str, text: &str) {
        let text = text.to_owned();
        self.tell(move |py, monitor| monitor.call_method1(py, method, (text,)).map(drop));
    }
}

impl Monitor for Link {
    fn note(&self, text: &str) {
        self.say("note", text);
    }

    fn detail(&self, text: &str) {
        self.say("detail", text);
    }

    fn status(&self, text: &str) {
        self.say("status", text);
    }

    fn warning(&self, text: &str) {
        self.say("warning", text);
    }

    fn begin(&self, stage: Stage, done: u64, total: u64) {
        self.advance(done, &[]);
        let arguments = (stage.to_string(), done, total);
        self.tell(move |py, monitor| monitor.call_method1(py, "begin", arguments).map(drop));
    }

    fn advance(&self, done: u64, losses: &[(&str, f64)]) {
        self.done.store(done, Ordering::Relaxed);
        let last = losses.last().map(|&(name, value)| (name.to_owned(), value));
        *self.losses.lock().unwrap_or_else(PoisonError::into_inner) = Vec::from_iter(last);
    }

    fn end(&self) {
        self.tell(|py, monitor| monitor.call_method0(py, "end").map(drop));
    }

    fn interrupted(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }
}

/// When dropped, tells the calling thread that the work has ended, even after a panic.
struct FinishGuard<'a>(&'a Link);

impl Drop for FinishGuard<'_> {
    fn drop(&mut self) {
        let _ = self.0.events.send(Event::Finished);
    }
}

impl Call {
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Context) -> unbraid::Result<T> + Send,
    ) -> PyResult<T> {
        self.run_linked(py, |context, _| work(context))
    }

    /// Like [`Self::run`], but a brief call runs on the calling thread.
    pub fn run_maybe_brief<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&Context) -> unbraid::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        // Any other number of threads was asked for, and is checked and used as in a long call.
        if !self.is_brief || !matches!(self.threads, None | Some(1)) {
            return self.run(py, work);
        }
        let (link, inbox) = Link::new();
        let mut arguments = self.arguments(py, &link)?;
        arguments.context.threads = Some(1);
        let result = py.detach(|| this_thread::run(move || work(&arguments.into_context()?)));
        let raised = inbox.try_iter().find_map(|event| match event {
            Event::Ask(task) => task(py, &self.monitor).err(),
            Event::Finished => None,
        });
        self.conclude(py, result, raised)
    }

    /// Like [`Self::run`], for work that needs the [`Link`] to call Python functions.
    pub fn run_linked<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Context, &Arc<Link>) -> unbraid::Result<T> + Send,
    ) -> PyResult<T> {
        let (link, inbox) = Link::new();
        let arguments = self.arguments(py, &link)?;
        let (result, raised) = py.detach(move || {
            thread::scope(|scope| {
                let worker = thread::Builder::new()
                    .stack_size(STACK)
                    .spawn_scoped(scope, || {
                        let _guard = FinishGuard(&link);
                        work(&arguments.into_context()?, &link)
                    });
                match worker {
                    Ok(worker) => {
                        let raised = self.serve(&link, &inbox);
                        (worker.join().ok(), raised)
                    }
                    Err(cause) => (
                        Some(Err(Error::Resources(format!(
                            "cannot start a thread: {cause}"
                        )))),
                        None,
                    ),
                }
            })
        });
        self.conclude(py, result, raised)
    }

    fn arguments(&self, py: Python, link: &Arc<Link>) -> PyResult<Arguments> {
        let mut context = Context::default();
        (context.threads, context.monitor) = (self.threads, link.clone());
        context.device = self.device.parse().map_err(raise)?;
        context.encoding = self.encoding.clone();
        let arrays: Vec<(String, String, Vec<usize>, PyBackedBytes)> = self.arrays.extract(py)?;
        for (name, dtype, shape, bytes) in arrays {
            let bytes = bytes.to_vec();
            context.add_table(
                &name,
                NumpyArray {
                    dtype,
                    shape,
                    bytes,
                },
            );
        }
        let tables: Vec<(String, Parts)> = self.tables.extract(py)?;
        let tables = tables
            .into_iter()
            .map(|(name, parts)| Ok((name, parts.frames()?)));
        Ok(Arguments {
            context,
            tables: tables.collect::<PyResult<_>>()?,
            id: self.id.clone(),
        })
    }

    /// What Python gets, given the work's `result`, which is `None` after a panic, and any exception
    /// that a callback `raised`.
    fn conclude<T>(
        &self,
        py: Python,
        result: Option<unbraid::Result<T>>,
        raised: Option<PyErr>,
    ) -> PyResult<T> {
        match (result, raised) {
            (Some(Err(saved @ Error::Interrupted { saved: Some(_), .. })), Some(raised)) => {
                self.monitor
                    .call_method1(py, "status", (saved.to_string(),))?;
                Err(raised)
            }
            (_, Some(raised)) => Err(raised),
            (Some(result), None) => result.map_err(raise),
            (None, None) => Err(named(
                "Error",
                "unbraid crashed, which is a bug; please report it with the message above".into(),
            )),
        }
    }

    /// Runs the worker's Python tasks until it ends. The first exception asks the worker to stop,
    /// and is returned.
    fn serve(&self, link: &Link, inbox: &Receiver<Event>) -> Option<PyErr> {
        let (mut raised, mut shown) = (None, Instant::now());
        loop {
            let task = match inbox.recv_timeout(POLL) {
                Ok(Event::Ask(task)) => Some(task),
                Err(RecvTimeoutError::Timeout) => None,
                Ok(Event::Finished) | Err(RecvTimeoutError::Disconnected) => return raised,
            };
            let served = Python::attach(|py| {
                task.map(|task| task(py, &self.monitor)).transpose()?;
                if shown.elapsed() >= POLL {
                    shown = Instant::now();
                    let losses = link
                        .losses
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .clone();
                    let done = link.done.load(Ordering::Relaxed);
                    self.monitor.call_method1(py, "advance", (done, losses))?;
                }
                py.check_signals()
            });
            if let Err(error) = served {
                link.is_stopped.store(true, Ordering::Relaxed);
                raised.get_or_insert(error);
            }
        }
    }
}
