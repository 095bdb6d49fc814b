//! The published data sets.

use super::Checksum::{self, EarlierMd5, Md5, Sha256, Unknown};
use super::Host::{self, Drive, DriveViaPage, Folder};
use super::Size::{self, About, Exact, Under};
use super::entry::{PublishedSet, RemoteFile};

const MB: u64 = 1_000_000;

const MPI3D_CREDIT: &str = "Gondal, Wüthrich, Miladinović and others, 2019";
const MPI3D_PAGE: &str = "https://github.com/rr-learning/disentanglement_dataset";
const MPI3D_HOST: Host = Folder("https://huggingface.co/datasets/waleedgondal/mpi3d/resolve/main/");
const NVIDIA_CREDIT: &str = "Nie, Karras, Garg and others (NVIDIA), 2020";
const NVIDIA_PAGE: &str = "https://github.com/NVlabs/High-res-disentanglement-datasets";

const fn file(name: &'static str, size: Size, checksum: Checksum) -> RemoteFile {
    RemoteFile {
        name,
        size,
        checksum,
    }
}

/// Every data set that `get` knows.
pub(super) static CATALOGUE: &[PublishedSet] = &[
    PublishedSet {
        name: "dsprites",
        title: "737,280 white shapes on black",
        credit: "Matthey, Higgins, Hassabis and Lerchner, 2017",
        licence: "Apache-2.0",
        home_page: "https://github.com/google-deepmind/dsprites-dataset",
        host: Folder("https://raw.githubusercontent.com/google-deepmind/dsprites-dataset/master/"),
        files: &[file(
            "dsprites_ndarray_co1sh3sc6or40x32y32_64x64.npz",
            Under(200 * MB),
            Md5("7da33b31b13a06f4b04a70402ce90c2e"),
        )],
    },
    PublishedSet {
        name: "shapes3d",
        title: "480,000 solids in a coloured room",
        credit: "Burgess and Kim, 2018",
        licence: "Apache-2.0",
        home_page: "https://github.com/google-deepmind/3d-shapes",
        host: Folder("https://storage.googleapis.com/3d-shapes/"),
        files: &[file(
            "3dshapes.h5",
            Exact(267_573_662),
            Sha256("0a0f6ed98baff276a50f3a081a7434d788da63cb135a98189b2a5b5769be1785"),
        )],
    },
    // Its host is plain HTTP, so the checksum alone guards it.
    PublishedSet {
        name: "cars3d",
        title: "17,568 views of 183 cars",
        credit: "Reed, Zhang, Zhang and Lee, 2015",
        licence: "none stated",
        home_page: "http://www.scottreed.info/",
        host: Folder("http://www.scottreed.info/files/"),
        files: &[file(
            "nips2015-analogy-data.tar.gz",
            Under(10_000 * MB),
            Md5("4e866a7919c1beedf53964e6f7a23686"),
        )],
    },
    PublishedSet {
        name: "smallnorb",
        title: "48,600 stereo photographs of toys",
        credit: "LeCun, Huang and Bottou, 2004",
        licence: "research; not for sale",
        home_page: "https://cs.nyu.edu/~ylclab/data/norb-v1.0-small/",
        host: Folder("https://cs.nyu.edu/~ylclab/data/norb-v1.0-small/"),
        files: &[
            file(
                "smallnorb-5x46789x9x18x6x2x96x96-training-dat.mat.gz",
                Exact(131_896_188),
                Md5("66054832f9accfe74a0f4c36a75bc0a2"),
            ),
            file(
                "smallnorb-5x46789x9x18x6x2x96x96-training-cat.mat.gz",
                Exact(348),
                Md5("23c8b86101fbf0904a000b43d3ed2fd9"),
            ),
            file(
                "smallnorb-5x46789x9x18x6x2x96x96-training-info.mat.gz",
                Exact(71_052),
                Md5("51dee1210a742582ff607dfd94e332e3"),
            ),
            file(
                "smallnorb-5x01235x9x18x6x2x96x96-testing-dat.mat.gz",
                Exact(130_799_817),
                Md5("e4ad715691ed5a3a5f138751a4ceb071"),
            ),
            file(
                "smallnorb-5x01235x9x18x6x2x96x96-testing-cat.mat.gz",
                Exact(347),
                Md5("5aa791cd7e6016cf957ce9bdb93b8603"),
            ),
            file(
                "smallnorb-5x01235x9x18x6x2x96x96-testing-info.mat.gz",
                Exact(10_428),
                Md5("a9454f3864d7fd4bb3ea7fc3eb84924e"),
            ),
        ],
    },
    PublishedSet {
        name: "mpi3d-toy",
        title: "1,036,800 plain renderings of a robot arm",
        credit: MPI3D_CREDIT,
        licence: "CC BY 4.0",
        home_page: MPI3D_PAGE,
        host: MPI3D_HOST,
        files: &[file(
            "mpi3d_toy.npz",
            About(12_000 * MB),
            EarlierMd5("55889cb7c7dfc655d6e0277beee88868"),
        )],
    },
    PublishedSet {
        name: "mpi3d-realistic",
        title: "1,036,800 fine renderings of a robot arm",
        credit: MPI3D_CREDIT,
        licence: "CC BY 4.0",
        home_page: MPI3D_PAGE,
        host: MPI3D_HOST,
        files: &[file(
            "mpi3d_realistic.npz",
            About(12_000 * MB),
            EarlierMd5("59a6225b88b635365f70c91b3e52f70f"),
        )],
    },
    PublishedSet {
        name: "mpi3d-real",
        title: "1,036,800 photographs of a robot arm",
        credit: MPI3D_CREDIT,
        licence: "CC BY 4.0",
        home_page: MPI3D_PAGE,
        host: MPI3D_HOST,
        files: &[file(
            "mpi3d_real.npz",
            About(12_000 * MB),
            EarlierMd5("0f33f609918fb5c97996692f91129802"),
        )],
    },
    // The publisher gives no names for these two archives, so each is called after its folder.
    PublishedSet {
        name: "falcor3d",
        title: "233,280 views of a living room",
        credit: NVIDIA_CREDIT,
        licence: "CC BY 4.0",
        home_page: NVIDIA_PAGE,
        host: Drive(&["1XAQfFK1x6cpN1eiovbP0hVfLTm5SsSoJ"]),
        files: &[file("Falcor3D_down128.zip", About(3_700 * MB), Unknown)],
    },
    PublishedSet {
        name: "isaac3d",
        title: "737,280 views of a robot in a kitchen",
        credit: NVIDIA_CREDIT,
        licence: "CC BY 4.0",
        home_page: NVIDIA_PAGE,
        host: Drive(&["1OmQ1G2wnm6eTsSFGTKFZZAh5D3nQTW1B"]),
        files: &[file("Isaac3D_down128.zip", About(13_000 * MB), Unknown)],
    },
    PublishedSet {
        name: "mnist",
        title: "70,000 handwritten digits",
        credit: "LeCun, Cortes and Burges, 1998",
        licence: "CC BY-SA 3.0, say redistributors",
        home_page: "http://yann.lecun.com/exdb/mnist/",
        host: Folder("https://ossci-datasets.s3.amazonaws.com/mnist/"),
        files: &[
            file(
                "train-images-idx3-ubyte.gz",
                Exact(9_912_422),
                Md5("f68b3c2dcbeaaa9fbdd348bbdeb94873"),
            ),
            file(
                "train-labels-idx1-ubyte.gz",
                Exact(28_881),
                Md5("d53e105ee54ea40749a09fcbcd1e9432"),
            ),
            file(
                "t10k-images-idx3-ubyte.gz",
                Exact(1_648_877),
                Md5("9fb629c4189551a2d022fa330f9573f3"),
            ),
            file(
                "t10k-labels-idx1-ubyte.gz",
                Exact(4_542),
                Md5("ec29112dd5afa0611ce80d1b7f02629c"),
            ),
        ],
    },
    PublishedSet {
        name: "fashion-mnist",
        title: "70,000 pictures of clothes",
        credit: "Xiao, Rasul and Vollgraf (Zalando), 2017",
        licence: "MIT",
        home_page: "https://github.com/zalandoresearch/fashion-mnist",
        host: Folder(
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        ),
        files: &[
            file(
                "train-images-idx3-ubyte.gz",
                Exact(26_421_880),
                Md5("8d4fb7e6c68d591d4c3dfef9ec88bf0d"),
            ),
            file(
                "train-labels-idx1-ubyte.gz",
                Exact(29_515),
                Md5("25c81989df183df01b3e8a0aad5dffbe"),
            ),
            file(
                "t10k-images-idx3-ubyte.gz",
                Exact(4_422_102),
                Md5("bef4ecab320f06d8554ea6380940ec79"),
            ),
            file(
                "t10k-labels-idx1-ubyte.gz",
                Exact(5_148),
                Md5("bb300cfdad3c16e7a12a480ee83cd310"),
            ),
        ],
    },
    PublishedSet {
        name: "celeba",
        title: "202,599 faces with 40 attributes",
        credit: "Liu, Luo, Wang and Tang, 2015",
        licence: "non-commercial research; no redistribution",
        home_page: "https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html",
        host: DriveViaPage,
        files: &[
            file(
                "img_align_celeba.zip",
                Exact(1_443_490_838),
                Md5("00d2c5bc6d35e252742224ab0c1e8fcb"),
            ),
            file(
                "list_attr_celeba.txt",
                Exact(26_721_026),
                Md5("75e246fa4810816ffd6ee81facbd244c"),
            ),
            file(
                "list_eval_partition.txt",
                Exact(2_836_386),
                Md5("d32c9cbf5e040fd4025c592c306e6668"),
            ),
        ],
    },
    PublishedSet {
        name: "utkface",
        title: "23,708 faces with age, gender and race",
        credit: "Zhang, Song and Qi, 2017",
        licence: "non-commercial research",
        home_page: "https://susanqq.github.io/UTKFace/",
        host: DriveViaPage,
        files: &[file("UTKFace.tar.gz", About(107 * MB), Unknown)],
    },
    PublishedSet {
        name: "adult",
        title: "48,842 census records with income",
        credit: "Becker and Kohavi, 1996",
        licence: "CC BY 4.0",
        home_page: "https://archive.ics.uci.edu/dataset/2/adult",
        host: Folder("https://archive.ics.uci.edu/static/public/2/"),
        files: &[file(
            "adult.zip",
            Under(20 * MB),
            Sha256("7537312dd56c2b98035880805ce99e68183a30ee468aa5329d6df0fbb3cc21bb"),
        )],
    },
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_has_an_address_and_a_guard() {
        for entry in CATALOGUE {
            for (index, file) in entry.files.iter().enumerate() {
                let secure = entry.address(index).starts_with("https://");
                let is_hex = |text: &str, digits| {
                    text.len() == digits && text.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'))
                };
                let guarded = match file.checksum {
                    Md5(digest) => is_hex(digest, 32),
                    Sha256(digest) => is_hex(digest, 64),
                    EarlierMd5(digest) => secure && is_hex(digest, 32),
                    Unknown => secure,
                };
                assert!(guarded, "{}", file.name);
            }
        }
    }
}
