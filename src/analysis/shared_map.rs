//! A persistent map: clones share their unchanged nodes. Cloning, changing one entry and comparing two clones
//! take nearly constant time.

use std::rc::Rc;

use super::key::{KeyRef, OwnedKey};

/// The maximum number of entries in a leaf, and the number of children of a branch.
const NODE_WIDTH: usize = 16;

/// A trie over the hashes of the keys.
#[derive(Clone)]
pub struct SharedMap<V>(Rc<Node<V>>);

#[derive(Clone)]
enum Node<V> {
    Leaf(Vec<(OwnedKey, Rc<V>)>),
    Branch(Vec<SharedMap<V>>),
}

impl<V> Default for SharedMap<V> {
    fn default() -> Self {
        Self(Rc::new(Node::Leaf(Vec::new())))
    }
}

impl<V: Clone> SharedMap<V> {
    pub fn get(&self, key: KeyRef) -> Option<&Rc<V>> {
        let (mut map, mut child_indices) = (self, None);
        loop {
            match &*map.0 {
                Node::Leaf(entries) => {
                    return entries
                        .iter()
                        .find(|(stored, _)| stored.as_key_ref() == key)
                        .map(|(_, value)| value);
                }
                Node::Branch(children) => {
                    map = children.get(child_indices.get_or_insert_with(|| get_child_indices(key)).next()?)?
                }
            }
        }
    }

    /// A `value` of `None` removes the entry.
    pub fn set(&mut self, key: KeyRef, value: Option<Rc<V>>) {
        if value.is_some() || self.get(key).is_some() {
            self.set_at_depth(0, key.to_owned_key(), value);
        }
    }

    fn set_at_depth(&mut self, depth: usize, key: OwnedKey, value: Option<Rc<V>>) {
        let child_index = get_child_indices(key.as_key_ref()).nth(depth);
        match Rc::make_mut(&mut self.0) {
            Node::Branch(children) => {
                if let Some(child) = child_index.and_then(|index| children.get_mut(index)) {
                    child.set_at_depth(depth + 1, key, value);
                }
            }
            Node::Leaf(entries) => {
                entries.retain(|(stored, _)| *stored != key);
                entries.extend(value.map(|value| (key, value)));
                if entries.len() > NODE_WIDTH && child_index.is_some() {
                    let entries = std::mem::take(entries);
                    self.0 = Rc::new(Node::Branch(vec![Self::default(); NODE_WIDTH]));
                    entries.into_iter().for_each(|(key, value)| self.set_at_depth(depth, key, Some(value)));
                }
            }
        }
    }

    /// The order is unspecified.
    pub fn list_entries(&self) -> Vec<&(OwnedKey, Rc<V>)> {
        match &*self.0 {
            Node::Leaf(entries) => entries.iter().collect(),
            Node::Branch(children) => children.iter().flat_map(Self::list_entries).collect(),
        }
    }

    /// Returns the keys whose values `self` and `other` do not share, by pointer comparison.
    pub fn find_differing_keys(&self, other: &Self) -> Vec<OwnedKey> {
        let mut keys = Vec::new();
        self.collect_differing_keys(other, (self, other), &mut keys);
        keys
    }

    /// `roots` are the whole maps of which `self` and `other` are subtrees.
    fn collect_differing_keys(&self, other: &Self, roots: (&Self, &Self), keys: &mut Vec<OwnedKey>) {
        match (&*self.0, &*other.0) {
            _ if Rc::ptr_eq(&self.0, &other.0) => {}
            (Node::Branch(children), Node::Branch(other_children)) => {
                for (child, other_child) in children.iter().zip(other_children) {
                    child.collect_differing_keys(other_child, roots, keys);
                }
            }
            _ => {
                let changed = other.list_entries().into_iter().filter(|(key, other_value)| {
                    !roots.0.get(key.into()).is_some_and(|value| Rc::ptr_eq(value, other_value))
                });
                let missing =
                    self.list_entries().into_iter().filter(|(key, _)| roots.1.get(key.into()).is_none());
                keys.extend(changed.chain(missing).map(|(key, _)| key.clone()));
            }
        }
    }
}

/// Yields the index of the child that holds `key` at each depth: the digits of its hash in base `NODE_WIDTH`.
fn get_child_indices(key: KeyRef) -> impl Iterator<Item = usize> + use<> {
    let hash = key.compute_hash();
    (0..u32::BITS)
        .step_by(NODE_WIDTH.ilog2() as usize)
        .map(move |shift| (hash >> shift) as usize % NODE_WIDTH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_differ_only_in_changed_keys() {
        for entry_count in [3, NODE_WIDTH, 2000] {
            let mut map = SharedMap::default();
            let names = Vec::from_iter((0..entry_count).map(|index| format!("v{index}")));
            names.iter().for_each(|name| map.set(name.into(), Some(Rc::new(name.as_str()))));
            let mut clone = map.clone();
            clone.set("new".into(), Some(Rc::new("added")));
            clone.set("v1".into(), Some(Rc::new("changed")));
            clone.set("v2".into(), None);
            for keys in [map.find_differing_keys(&clone), clone.find_differing_keys(&map)] {
                let mut names = Vec::from_iter(keys.iter().filter_map(|key| key.as_key_ref().as_name()));
                names.sort_unstable();
                assert_eq!(names, ["new", "v1", "v2"]);
            }
            assert!(names.iter().all(|name| map.get(name.into()) == Some(&Rc::new(name.as_str()))));
            assert_eq!((clone.get("v2".into()), clone.list_entries().len()), (None, entry_count));
        }
    }
}
