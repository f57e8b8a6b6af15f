//! All that knows conda: resolving a match spec on conda-forge, and unpacking the result.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, Matches, ParseStrictness, RepoDataRecord, Subdir};
use rattler_repodata_gateway::{Gateway, RepoData};
use rattler_solve::{SolverImpl, SolverTask, resolvo::Solver};
use rattler_virtual_packages::{VirtualPackage, VirtualPackageOverrides};

use super::progress::Progress;
use super::shelf::Package;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Installs `package` into the new folder `prefix`, and blocks until nothing writes to it any more. rattler checks each
/// archive against the index's hash, locks what it shares in `downloads`, and runs no script of a package.
pub(super) fn install(package: &Package, prefix: &Path, downloads: &Path, progress: &Progress) -> Result<()> {
    let spec = MatchSpec::from_str(&package.spec, ParseStrictness::Lenient)?;
    let platform = Subdir::current().ok_or("it has no packages for this kind of machine")?;
    let channel = Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(downloads.into()))?;
    let archives = PackageCache::new(downloads.join("packages"));

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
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

        Installer::new()
            .with_download_client(client)
            .with_package_cache(archives)
            .with_execute_link_scripts(false)
            .with_reporter(progress.clone())
            .install(prefix, records)
            .await?;
        Ok(())
    })
}

fn solve(spec: MatchSpec, index: &[RepoData]) -> Result<Vec<RepoDataRecord>> {
    let machine = VirtualPackage::detect(&VirtualPackageOverrides::default(), None)?;
    let virtual_packages = machine.into_iter().map(Into::into).collect();
    Ok(Solver.solve(SolverTask { specs: vec![spec], virtual_packages, ..SolverTask::from_iter(index) })?.records)
}

fn newest(spec: &MatchSpec, index: &[RepoData]) -> Result<RepoDataRecord> {
    let matching = index.iter().flat_map(RepoData::iter).filter(|record| spec.matches(*record));
    Ok(matching.max_by_key(|record| &record.package_record).ok_or("no package matches")?.clone())
}
