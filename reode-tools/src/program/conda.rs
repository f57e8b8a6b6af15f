//! All that knows conda: resolving a match spec on conda-forge, and unpacking the result.

use std::cmp::Reverse;
use std::error::Error;
use std::path::Path;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use rattler::install::{InstallDriver, InstallOptions, PythonInfo};
use rattler::package_cache::PackageCache;
use rattler_conda_types::prefix::Prefix;
use rattler_conda_types::{
    Channel, ChannelConfig, MatchSpec, Matches, PackageRecord, ParseStrictness, RepoDataRecord, Subdir,
};
use rattler_networking::retry_policies::default_retry_policy;
use rattler_repodata_gateway::{Gateway, RepoData};
use rattler_solve::{SolverImpl, SolverTask, resolvo::Solver};
use rattler_virtual_packages::{VirtualPackage, VirtualPackageOverrides};

use super::link::link;
use super::progress::Progress;
use super::shelf::Package;

pub(super) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// How many archives are unpacked at a time. Each takes about 10 MB of memory.
const DOWNLOADS: usize = 2;
/// One for each download and one to spare. The allocator keeps freed memory for each thread that has used it.
const THREADS: usize = DOWNLOADS + 1;

/// Installs `package` into the new folder `prefix`, and blocks until nothing writes to it any more. rattler checks each
/// archive against the index's hash, locks what it shares in `downloads`, and runs no script of a package.
pub(super) fn install(package: &Package, prefix: &Path, downloads: &Path, progress: &Progress) -> Result<()> {
    let spec = MatchSpec::from_str(&package.spec, ParseStrictness::Lenient)?;
    let platform = Subdir::current().ok_or("it has no packages for this kind of machine")?;
    let channel = Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(downloads.into()))?;
    let archives = PackageCache::new(downloads.join("packages"));

    tokio::runtime::Builder::new_current_thread().max_blocking_threads(THREADS).enable_all().build()?.block_on(async {
        // reqwest's rustls verifies against the system's certificate store, which a company's TLS proxy needs.
        let client = reqwest::Client::builder()
            .user_agent(concat!("reode-tools/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(30))
            .read_timeout(Duration::from_secs(120))
            .build()?;

        progress.stage("reading the index");
        let index = Gateway::builder()
            .with_client(client.clone())
            .with_cache_dir(downloads.join("index"))
            .with_package_cache(archives.clone())
            .finish()
            .query([channel], [platform, Subdir::NoArch], [spec.clone()])
            .recursive(package.with_dependencies)
            .await?;
        let records = if package.with_dependencies { solve(spec, &index)? } else { vec![newest(&spec, &index)?] };
        drop(index);

        progress.start_download(&records);
        let fetch = async |(number, record): (usize, &RepoDataRecord)| {
            let (package, url, reporter) = (&record.package_record, record.url.clone(), progress.archive(number));
            let (client, retry) = (client.clone().into(), default_retry_policy());
            let fetched =
                archives.get_or_fetch_from_url_with_retry(package, url, client, retry, Some(reporter), None).await;
            progress.fetched(number, u64::MAX);
            fetched.map(|unpacked| (record.clone(), unpacked))
        };
        let fetches = futures::stream::iter(records.iter().enumerate()).map(fetch).buffer_unordered(DOWNLOADS);
        let mut unpacked: Vec<_> = fetches.try_collect().await?;

        let python = records.iter().map(|it| &it.package_record).find(|it| it.name.as_normalized() == "python");
        let python_info = python.map(|python| PythonInfo::from_python_record(python, platform)).transpose()?;
        let options = InstallOptions { python_info, platform: Some(platform), ..InstallOptions::default() };
        let (prefix, driver) =
            (Prefix::create(prefix)?, InstallDriver::builder().with_io_concurrency_limit(2).finish());
        // Of two packages with the same file, the first keeps it, and that should be the one that depends on the other.
        unpacked.sort_by_key(|(record, _)| Reverse(records.iter().position(|it| it.url == record.url)));
        for (record, files) in unpacked {
            link(record, files.path(), &prefix, &driver, options.clone()).await?;
        }
        Ok(())
    })
}

/// Dependencies first.
fn solve(spec: MatchSpec, index: &[RepoData]) -> Result<Vec<RepoDataRecord>> {
    let machine = VirtualPackage::detect(&VirtualPackageOverrides::default(), None)?;
    let virtual_packages = machine.into_iter().map(Into::into).collect();
    let task = SolverTask { specs: vec![spec], virtual_packages, ..SolverTask::from_iter(index) };
    Ok(PackageRecord::sort_topologically(Solver.solve(task)?.records))
}

fn newest(spec: &MatchSpec, index: &[RepoData]) -> Result<RepoDataRecord> {
    let matching = index.iter().flat_map(RepoData::iter).filter(|record| spec.matches(*record));
    Ok(matching.max_by_key(|record| &record.package_record).ok_or("no package matches")?.clone())
}
