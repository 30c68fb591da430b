//! Groups calls by a key and ranks the groups, in bounded memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Serialize, Serializer};
use tagout::model::risk::Risk;

/// A table with twice this many groups keeps only this many of the highest rank.
const MAX_GROUPS: usize = 1000;

pub trait GroupKey: Ord + Clone + Serialize {
    /// Groups are ranked by this, and then by their number of calls.
    fn get_risk(&self) -> Option<Risk> {
        None
    }
}

/// The most recent call of a group is its example.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ExampleCall {
    #[serde(serialize_with = "serialize_time")]
    pub time: Option<SystemTime>,
    pub agent: &'static str,
    pub cwd: String,
    pub text: String,
}

#[derive(Serialize)]
pub struct Group<'a, K> {
    #[serde(flatten)]
    pub key: &'a K,
    pub count: usize,
    pub latest: &'a ExampleCall,
}

pub struct GroupTable<K> {
    groups: BTreeMap<K, (usize, ExampleCall)>,
    /// Includes the calls of the groups that were dropped.
    pub call_count: usize,
}

impl<K> Default for GroupTable<K> {
    fn default() -> Self {
        Self { groups: BTreeMap::new(), call_count: 0 }
    }
}

impl<K: GroupKey> GroupTable<K> {
    pub fn add_call(&mut self, key: &K, call: &ExampleCall) {
        self.call_count += 1;
        if let Some((count, latest)) = self.groups.get_mut(key) {
            *count += 1;
            if *call > *latest {
                latest.clone_from(call);
            }
            return;
        }
        if self.groups.len() >= 2 * MAX_GROUPS {
            self.limit_groups(MAX_GROUPS);
        }
        self.groups.insert(key.clone(), (1, call.clone()));
    }

    /// Returns the groups, the highest rank first.
    pub fn rank_groups(&self) -> Vec<Group<'_, K>> {
        let mut groups = Vec::from_iter(self.groups.iter().map(|(key, (count, latest))| Group {
            key,
            count: *count,
            latest,
        }));
        groups.sort_by_key(|group| Reverse((group.key.get_risk(), group.count, group.latest.time)));
        groups
    }

    pub fn limit_groups(&mut self, limit: usize) {
        let dropped =
            self.rank_groups().into_iter().skip(limit.min(MAX_GROUPS)).map(|group| group.key.clone());
        for key in Vec::from_iter(dropped) {
            self.groups.remove(&key);
        }
    }

    /// Removes the groups that `is_kept` rejects, with their share of `call_count`.
    pub fn retain_groups(&mut self, is_kept: impl Fn(&K, usize) -> bool) {
        let removed = self.groups.extract_if(.., |key, (count, _)| !is_kept(key, *count));
        self.call_count -= removed.map(|(_, (count, _))| count).sum::<usize>();
    }
}

impl<K: GroupKey> Serialize for GroupTable<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.rank_groups().serialize(serializer)
    }
}

pub fn serialize_time<S: Serializer>(time: &Option<SystemTime>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| humantime::format_rfc3339_seconds(time).to_string()).serialize(serializer)
}
