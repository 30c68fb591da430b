//! The targets that the user's own ssh, kube and cloud configs name.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::address::is_plain_name;
use super::context::ResolveContext;
use super::endpoint::Endpoint;
use super::ssh::config::SshConfig;
use super::{Resolver, cloud, kube, ssh};
use crate::config::Config;
use crate::host::Host;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DiscoveredTarget {
    pub name: String,
    /// What `name` refers to in any user's config: a host name or address, or an AWS account id. Never loopback.
    pub address: Option<String>,
    /// The names of the cloud account that a cluster is in.
    pub account_names: Vec<String>,
}

#[derive(Debug)]
pub struct DiscoveredTargets {
    pub hosts: BTreeSet<DiscoveredTarget>,
    pub kube_contexts: BTreeSet<DiscoveredTarget>,
    pub cloud_accounts: BTreeSet<DiscoveredTarget>,
}

pub fn discover_targets(host: &dyn Host) -> DiscoveredTargets {
    Resolver::new(host, &Config::default()).with_default_context(|context| DiscoveredTargets {
        hosts: list_ssh_hosts(context).into_iter().map(|name| describe_ssh_host(context, name)).collect(),
        kube_contexts: kube::discover_contexts(context).into_iter().collect(),
        cloud_accounts: discover_accounts(context),
    })
}

fn discover_accounts(context: &ResolveContext) -> BTreeSet<DiscoveredTarget> {
    let account_ids = cloud::AwsAccountIds::read(context);
    let describe_account = |name: String| DiscoveredTarget {
        address: account_ids.find_id(&name).map(str::to_owned),
        name,
        account_names: Vec::new(),
    };
    cloud::list_account_names(context).into_iter().map(describe_account).collect()
}

fn describe_ssh_host(context: &ResolveContext, name: String) -> DiscoveredTarget {
    let endpoints = ssh::resolve_destination(context, &name);
    let address = endpoints.first().and_then(Endpoint::get_address).filter(|address| !address.is_local());
    let address = address
        .map(|address| address.host.clone())
        .filter(|host| is_plain_name(host) || host.parse::<IpAddr>().is_ok());
    DiscoveredTarget { name, address, account_names: Vec::new() }
}

/// Returns one name for each machine, since a block's other names are aliases. Git hosts are omitted.
fn list_ssh_hosts(context: &ResolveContext) -> BTreeSet<String> {
    let mut hosts = BTreeSet::new();
    SshConfig::load_user_config(context).for_each_block(&mut |block| {
        let names = block.patterns.iter().filter(|name| is_plain_name(name) && block.user != Some("git"));
        let are_one_machine = block.host_name.is_some_and(|name| !name.contains("%h"));
        hosts.extend(names.take(if are_one_machine { 1 } else { usize::MAX }).map(|name| (*name).to_owned()));
    });
    hosts
}
