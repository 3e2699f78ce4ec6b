//! The modules of each crate depend on each other one way. Only a parent and its own children may
//! use each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};

use crate::support::root;

/// The names from a crate's root to a module or an item.
type Name = Vec<String>;

/// For each module, the names within its crate that it mentions.
type Mentions = BTreeMap<Name, Vec<Name>>;

struct Reader {
    module: Name,
    children: Vec<String>,
    found: Vec<Name>,
}

impl Reader {
    fn note(&mut self, path: &[String]) {
        let mut name = self.module.clone();
        let is_local = ["crate", "self", "super"].contains(&path[0].as_str());
        if !is_local && !self.children.contains(&path[0]) {
            return;
        }
        for part in path {
            match part.as_str() {
                "crate" => name.clear(),
                "super" => drop(name.pop()),
                "self" => {}
                _ => name.push(part.clone()),
            }
        }
        self.found.push(name);
    }

    fn note_tree(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |last: &syn::Ident| [prefix, &[last.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.note_tree(&with(&path.ident), &path.tree),
            syn::UseTree::Name(name) => self.note(&with(&name.ident)),
            syn::UseTree::Rename(rename) => self.note(&with(&rename.ident)),
            syn::UseTree::Glob(_) => self.note(prefix),
            syn::UseTree::Group(group) => {
                for item in &group.items {
                    self.note_tree(prefix, item);
                }
            }
        }
    }
}

impl Visit<'_> for Reader {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.note_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(&path.segments.iter().map(|part| part.ident.to_string()).collect::<Name>());
        visit::visit_path(self, path);
    }

    /// Only unit tests are written inside another module's file.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn read_module(module: Name, source: &str) -> (Name, Vec<Name>) {
    let file = syn::parse_file(source).unwrap();
    let mut reader = Reader { module, children: Vec::new(), found: Vec::new() };
    for item in &file.items {
        if let syn::Item::Mod(child) = item {
            reader.children.push(child.ident.to_string());
        }
    }
    reader.visit_file(&file);
    (reader.module, reader.found)
}

fn read_folder(folder: &Path, parent: &[String], mentions: &mut Mentions) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let is_parent = ["lib", "main", "mod"].contains(&stem);
        let module =
            if is_parent { parent.to_vec() } else { [parent, &[stem.to_owned()]].concat() };
        if path.is_dir() {
            read_folder(&path, &module, mentions);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            mentions.extend([read_module(module, &std::fs::read_to_string(&path).unwrap())]);
        }
    }
}

/// The module that defines `name`, looking through any that only passes it on.
fn home<'a>(name: &'a Name, mentions: &'a Mentions) -> &'a [String] {
    let depth = (0..=name.len()).rfind(|depth| mentions.contains_key(&name[..*depth])).unwrap();
    let module = &name[..depth];
    let is_source =
        |other: &&Name| other.last() == name.get(depth) && other[..other.len() - 1] != *module;
    match mentions[module].iter().filter(|other| !other.is_empty()).find(is_source) {
        Some(source) => home(source, mentions),
        None => module,
    }
}

/// The uses between siblings that lie on a circle. A module's uses include its children's.
fn circles(mentions: &Mentions) -> Vec<String> {
    let mut edges = BTreeSet::new();
    for (module, names) in mentions {
        for name in names {
            let home = home(name, mentions);
            if let Some(fork) =
                std::iter::zip(module, home).position(|(ours, theirs)| ours != theirs)
            {
                edges.insert((module[..=fork].join("::"), home[..=fork].join("::")));
            }
        }
    }
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| {
            before.iter().any(|edge| edge.1 == *from) && before.iter().any(|edge| edge.0 == *to)
        });
        if edges == before {
            return edges.iter().map(|(from, to)| format!("{from} uses {to}")).collect();
        }
    }
}

#[test]
fn no_modules_of_a_crate_use_each_other_in_a_circle() {
    let mut found = BTreeMap::new();
    for name in ["build", "cli", "contract", "core", "runtime", "server", "system"] {
        let mut mentions = Mentions::new();
        read_folder(&root().join("host").join(name).join("src"), &[], &mut mentions);
        found.insert(name, circles(&mentions));
    }
    assert!(found.values().all(Vec::is_empty), "{found:#?}");
}

#[test]
fn a_circle_is_found_through_children_and_names_that_are_passed_on() {
    let sources = [
        ("", "mod a; mod b; mod c; pub use c::C;"),
        ("a", "mod inner; use inner::Thing;"),
        ("a inner", "use super::Other; fn f() { crate::b::g() }"),
        ("b", "use crate::{C, Root};"),
        ("c", "use super::a;"),
    ];
    let read = |(module, source): (&str, &str)| {
        read_module(module.split_whitespace().map(str::to_owned).collect(), source)
    };
    assert_eq!(circles(&sources.map(read).into()), ["a uses b", "b uses c", "c uses a"]);
}
