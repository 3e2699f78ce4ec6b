//! What a child reaches as a list, for a system that enforces it without asking the host.

use carrel_contract::capability::toolkits::{GIT_IN_TREE, GitUse, TOOLKITS};

use super::software::{Places, entries};
use super::{Reach, settings};
use crate::policy::files::{Act, Clause, Place, Rules};

impl Reach {
    /// Nothing tells the host what `program` goes on to start, so a shell gets every toolkit at once.
    pub(crate) fn outline(mut self, program: &str) -> Vec<Clause> {
        let is_shell = ["sh", "bash", "zsh"].contains(&program);
        let known = TOOLKITS.iter().flat_map(|toolkit| toolkit.programs);
        for name in known.filter(|name| is_shell || **name == program) {
            self.equip(name);
        }
        let trees =
            |places: &Places| Vec::from_iter(places.iter().map(|it| Place::Tree(it.into())));
        // Nor can the host put a copy in the place of a file, so one with a secret is left out.
        let harmless = |places: &Places| {
            let files = places.iter().filter(|file| !settings::has_secrets(&settings::read(file)));
            Vec::from_iter(files.map(|file| Place::Entry(file.into())))
        };
        let mut readable = harmless(&self.settings);
        readable.extend(trees(&self.lists));
        let mut writable = Vec::new();
        if self.git >= GitUse::Settings {
            readable.extend(harmless(&self.git_files.settings));
            readable.extend(trees(&self.git_files.lists));
        }
        if let Some(repository) =
            self.repository.as_ref().filter(|_| self.git == GitUse::Repository)
        {
            readable.extend(trees(&self.git_files.hooks));
            readable.push(Place::Anywhere(repository.work_tree.clone(), GIT_IN_TREE.to_vec()));
            readable.push(Place::Entry(repository.work_tree.clone()));
            readable.push(Place::Entry(repository.work_tree.join(".git")));
            for folder in &repository.folders {
                if !settings::has_secrets(&settings::read(&folder.join("config"))) {
                    readable.extend([Place::Entry(folder.clone()), Place::History(folder.clone())]);
                    let own = entries(folder).filter(|entry| repository.folder_of(entry).is_some());
                    readable.extend(own.map(Place::Tree));
                }
                writable.extend(self.may_write_history().then(|| Place::History(folder.clone())));
            }
        }
        let installed = [&self.installed.software, &self.installed.facts, &self.program].map(trees);
        let provided =
            vec![Clause::allow(Act::Read, readable), Clause::allow(Act::Write, writable)];
        let rules = Rules::new(&self.system);
        let mut clauses = rules.outline(provided, installed.concat());
        for file in self.guarded_settings(&rules) {
            if settings::has_secrets(&settings::read(&file)) {
                clauses.push(Clause::deny(Act::Read, vec![Place::Entry(file)]));
            }
        }
        clauses
    }
}
