//! The changes that a rule can make.

mod adapter;
mod base64;
mod calls;
mod case;
mod dependencies;
mod flags;
mod jakarta;
mod javadoc;
mod level;
mod names;
mod persistence;
mod repositories;
mod security;
mod settings;
mod spring;
mod syntax;
mod versions;
mod web;

use std::collections::BTreeMap;

use serde::Deserialize;

pub use self::case::{Case, fill};
use super::book::Expression;
use crate::error::Error;
use crate::java::Java;
use crate::pom::{Artifact, Pattern};
use crate::text::Replacement;
use crate::tree::FileEdit;

/// In any text of a remedy, `{1}` and `{2}` are the symptom's groups and `{target}` is the target.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Remedy {
    /// Raises every version of `artifacts` that is below a floor.
    Raise { artifacts: Pattern, below: String, to: String },
    /// The same, without changing a property that a parent outside the project shares with other artifacts.
    RaiseAlone { artifacts: Pattern, below: String, to: String },
    /// Raises a plugin to the newest release of its major version, or else to the newest of all.
    RaiseToNewest(String),
    /// The same for the library that has this class.
    RaiseOwner(String),
    /// Raises the library that has this package to the release that the project's Spring Boot is built on.
    RaiseToBoots(String),
    /// Adds a dependency, unless the module has it or one of `unless`. By default, in the scope of the evidence.
    Add { artifact: Artifact, scope: Option<String>, unless: Option<Pattern> },
    /// Holds a dependency or plugin at the version that it had before the upgrade.
    Keep(Pattern),
    /// The same for the library that had this class or package, and that changed only because another was raised.
    KeepOwner { of: String, unless: Pattern },
    /// Adds a dependency to a plugin.
    AddToPlugin { plugin: String, artifact: Artifact },
    /// Replaces a dependency, plugin or parent with another; at the same version, if `to` has none.
    Swap { from: Pattern, to: Artifact },
    /// Takes another build of the same dependencies, in the place of the plain one and of `instead_of`.
    Classify { artifacts: Pattern, classifier: String, instead_of: Option<String> },
    /// Removes a dependency or plugin, or excludes it from the dependency that brings it along.
    Remove(Pattern),
    /// Sets a plugin's setting.
    Configure { plugin: String, setting: String, value: String },
    /// Adds an entry to a plugin's list, such as `ignores/ignore`.
    List { plugin: String, setting: String, value: String },
    /// Removes the entries of this name and value from a plugin's lists.
    Unlist { plugin: String, setting: String, value: String },
    /// Gives a plugin's setting another name.
    RenameSetting { plugin: String, from: String, to: String },
    /// Gives each property that has this value the one that a parent outside the project gives it.
    InheritProperty(String),
    /// Removes settings of a plugin.
    DropSettings { plugin: String, names: Vec<String> },
    /// Adds a flag for the tests' JVM.
    TestFlag(String),
    /// Adds a flag for Maven's own JVM.
    MavenFlag(String),
    /// Adds an argument for the compiler.
    CompilerFlag(String),
    /// Removes the JVM flags that match.
    DropFlags(Expression),
    /// Moves types or packages, in code and in configuration. A new name may have type arguments, where `Self` is a subclass.
    Rename(BTreeMap<String, String>),
    /// Has the classes that extend one of these adapters implement its interface.
    Implement(BTreeMap<String, String>),
    /// Rewrites calls of a class's static methods, or without a class those of any object's. See [`calls::rewrite`].
    Calls { class: Option<String>, heirs: BTreeMap<String, String> },
    /// Renames a method in the files that have the evidence.
    RenameMethod { from: String, to: String },
    /// Replaces a class's constructor with its static method.
    Factory { class: String, method: String },
    /// Takes `@Override` off a method in the files that have the evidence.
    DropOverride(String),
    /// Removes the import of a class or a package, and the uses of an annotation of that name.
    DropImport(String),
    /// Removes the imports that match and that nothing uses.
    DropUnusedImports(Expression),
    /// Replaces text in the configuration files whose path matches `files`, except those that have `unless`.
    Replace { files: Expression, unless: Option<String>, pattern: Expression, with: String },
    /// Adds a line to a file of each module, which is created if need be.
    Line { file: String, text: String },
    /// Sets a Spring Boot property, unless the project sets it.
    BootProperty { key: String, value: String },
    /// Gives a Hibernate property another default.
    HibernateProperty { key: String, value: String },
    /// Calls this setter of Spring MVC's `PathMatchConfigurer` with `true`.
    PathMatching(String),
    /// A change that takes code to describe.
    Rewrite(Rewrite),
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rewrite {
    Level,
    WithoutRelease,
    JdkProfiles,
    Base64,
    TransactionConfiguration,
    Log4jListener,
    RenamedProperties,
    SilentRunner,
    AmbiguousImport,
    StraySemicolons,
    Underscore,
    Yield,
    MovedClasses,
    DroppedLibraries,
    UnmanagedVersions,
    InheritedProperties,
    Html5,
    JakartaNames,
    JakartaDescriptors,
    RepositoryMethods,
    CrudRepository,
    NativeIds,
    Pagination,
    SavedIds,
    FilterChains,
    RequestMatchers,
    SecurityConfiguration,
    PlainPasswords,
    OpenResources,
    StatusCodes,
    Multipart,
    Springdoc,
    AutoConfigurations,
}

type Changes = Result<Vec<FileEdit>, Error>;

impl Remedy {
    /// How often to call [`Self::apply`], with the project read afresh in between.
    pub fn passes(&self) -> usize {
        match self {
            Self::Raise { .. }
            | Self::RaiseAlone { .. }
            | Self::RaiseOwner(_)
            | Self::RaiseToNewest(_)
            | Self::RaiseToBoots(_) => versions::PASSES,
            Self::Remove(_) => dependencies::REMOVAL_PASSES,
            Self::Implement(_) => 2,
            Self::Classify { .. } => 6,
            _ => 1,
        }
    }

    pub fn apply(&self, case: &Case, pass: usize) -> Changes {
        match self {
            Self::RaiseAlone { .. } if pass == versions::PARENTS_PROPERTIES => Ok(Vec::new()),
            Self::Raise { artifacts, below, to } | Self::RaiseAlone { artifacts, below, to } => {
                versions::raise(case, artifacts, below, to, pass)
            }
            Self::RaiseToNewest(plugin) => versions::raise_plugin(case, &case.fill(plugin), pass),
            Self::RaiseOwner(class) => versions::raise_owner(case, &case.fill(class), pass),
            Self::RaiseToBoots(package) => versions::raise_to_boots(case, &case.fill(package), pass),
            Self::Add { artifact, scope, unless } => {
                dependencies::add(case, &case.fill(&artifact.to_string()).into(), scope.as_deref(), unless.as_ref())
            }
            Self::Keep(artifacts) => dependencies::keep(case, artifacts),
            Self::KeepOwner { of, unless } => dependencies::keep_owner(case, &case.fill(of), unless),
            Self::AddToPlugin { plugin, artifact } => dependencies::add_to_plugin(case, &case.fill(plugin), artifact),
            Self::Swap { from, to } => dependencies::swap(case, from, to),
            Self::Remove(artifacts) => dependencies::remove(case, artifacts),
            Self::Configure { plugin, setting, value } => settings::configure(case, plugin, setting, &case.fill(value)),
            Self::List { plugin, setting, value } => settings::list(case, plugin, setting, &case.fill(value)),
            Self::Unlist { plugin, setting, value } => settings::unlist(case, plugin, setting, &case.fill(value)),
            Self::RenameSetting { plugin, from, to } => settings::rename(case, plugin, from, to),
            Self::InheritProperty(value) => settings::inherit_property(case, &case.fill(value)),
            Self::DropSettings { plugin, names } => settings::drop_named(case, plugin, names),
            Self::TestFlag(flag) => flags::for_tests(case, &case.fill(flag)),
            Self::MavenFlag(flag) => flags::for_maven(case, &case.fill(flag)),
            Self::CompilerFlag(flag) => flags::for_compiler(case, &case.fill(flag)),
            Self::DropFlags(Expression(flags)) => flags::drop_matching(case, flags),
            Self::Classify { artifacts, classifier, instead_of } => {
                dependencies::classify(case, artifacts, classifier, instead_of.as_deref())
            }
            Self::Implement(adapters) if pass == 0 => case.rewrite(case.concerned(), |java| {
                adapters.iter().flat_map(|(class, interface)| syntax::implement(java, class, interface)).collect()
            }),
            Self::Rename(moves) | Self::Implement(moves) => names::rename(case, moves),
            Self::Calls { class, heirs } => {
                case.rewrite(case.concerned(), |java| calls::rewrite(java, class.as_deref(), heirs))
            }
            Self::HibernateProperty { key, value } => spring::hibernate_property(case, key, value),
            Self::PathMatching(setting) => web::path_matching(case, setting),
            Self::RenameMethod { from, to } => names::rename_method(case, from, to),
            Self::Factory { class, method } => {
                case.rewrite(case.sighted(), |java| syntax::factory(java, class, method))
            }
            Self::DropOverride(method) => case.rewrite(case.sighted(), |java| syntax::drop_override(java, method)),
            Self::DropImport(class) => {
                case.rewrite(case.concerned(), |java| syntax::drop_import(java, &case.fill(class)))
            }
            Self::DropUnusedImports(Expression(imports)) => names::drop_unused_imports(case, imports),
            Self::Replace { files, unless, pattern, with } => {
                settings::replace(case, &files.0, unless.as_deref(), &pattern.0, with)
            }
            Self::Line { file, text } => settings::line(case, file, text),
            Self::BootProperty { key, value } => spring::boot_property(case, key, value),
            Self::Rewrite(rewrite) => rewrite.apply(case),
        }
    }
}

impl Rewrite {
    fn apply(self, case: &Case) -> Changes {
        let in_java = |rewrite: fn(&Java) -> Vec<Replacement>| case.rewrite(case.concerned(), rewrite);
        match self {
            Self::Level => level::raise(case),
            Self::WithoutRelease => level::drop_release(case),
            Self::JdkProfiles => level::keep_profiles_active(case),
            Self::Base64 => in_java(base64::rewrite),
            Self::TransactionConfiguration => in_java(spring::transaction_configuration),
            Self::RenamedProperties => spring::renamed_properties(case),
            Self::Log4jListener => spring::log4j_listener(case),
            Self::SilentRunner => in_java(syntax::silent_runner),
            Self::AmbiguousImport => case.rewrite(case.failing(), |java| syntax::import(java, &case.fill("{1}"))),
            Self::StraySemicolons => in_java(syntax::stray_semicolons),
            Self::Underscore => in_java(syntax::underscore),
            Self::Yield => in_java(syntax::qualify_yield),
            Self::MovedClasses => names::follow_moves(case),
            Self::DroppedLibraries => dependencies::restore(case),
            Self::UnmanagedVersions => dependencies::pin_unmanaged(case),
            Self::InheritedProperties => settings::keep_inherited_properties(case),
            Self::Html5 => case.rewrite(
                case.sighted().into_iter().filter(|file| !case.project.is_test(file)).collect(),
                javadoc::html5,
            ),
            Self::JakartaNames => jakarta::names(case),
            Self::JakartaDescriptors => jakarta::descriptors(case),
            Self::RepositoryMethods => repositories::rename_methods(case),
            Self::CrudRepository => in_java(repositories::restore_crud),
            Self::NativeIds => in_java(persistence::native_ids),
            Self::SavedIds => in_java(persistence::saved_ids),
            Self::Pagination => in_java(persistence::pagination),
            Self::FilterChains => adapter::filter_chains(case),
            Self::RequestMatchers => in_java(security::matchers),
            Self::SecurityConfiguration => in_java(security::configuration),
            Self::OpenResources => in_java(adapter::open_resources),
            Self::PlainPasswords => in_java(security::plain_passwords),
            Self::StatusCodes => in_java(web::status_codes),
            Self::Multipart => web::multipart(case),
            Self::Springdoc => in_java(web::springdoc),
            Self::AutoConfigurations => spring::auto_configurations(case),
        }
    }
}
