//! What Git is given besides the grants, and what it is not.

use super::*;

const SETTINGS: &str = "[include]\npath = more/identity\n[core]\nexcludesFile = ~/more/ignore\n\
                        [github]\ntoken = hush\n[credential]\nhelper = store\n";

/// A repository with one commit, of a user whose settings are spread over several files.
fn repository() -> Machine {
    let machine = Machine::new().file("../home/.gitconfig", SETTINGS).file("pkg/a", "one\n");
    let machine =
        machine.file("../home/more/identity", "[user]\nname = Ada\nemail = a@example.invalid\n");
    let machine =
        machine.file("../home/more/ignore", "*.secret\n").file("../home/.git-credentials", "hush");
    prepare(
        &machine,
        "git init -q; git remote add origin https://hush@example.invalid/a; git add .; git commit -qm first",
    );
    machine
}

fn working_in(machine: &Machine, folder: &str) -> Machine {
    let cwd = machine.path(folder);
    Machine { setup: machine.setup.clone().options(|options| options.cwd(cwd)) }
}

const COMMIT: &str = "echo two >>a && echo >b.secret && git add -A . && git commit -qm second && \
                      git show --format=%an --name-only --relative";

#[tokio::test]
async fn git_commits_as_the_user_wherever_the_repositorys_parts_are() {
    let machine = repository();
    prepare(
        &machine,
        "git worktree add -q ../linked; git clone -q . ../library; cd ../linked
         git -c protocol.file.allow=always submodule add -q \"$PWD/../library\" module; git commit -qm module",
    );
    for folder in ["pkg", "../linked/pkg", "../linked/module/pkg", "."] {
        let fixture =
            working_in(&machine, folder).allowing(&["exec=sh", "fs.read=.", "fs.write=."]).await;
        let script = if folder == "." { format!("cd pkg && {COMMIT}") } else { COMMIT.to_owned() };
        assert_eq!(printed(&fixture, &script).await, "Ada\n\na\n", "in {folder}");
        assert_eq!(denials(&fixture), [""; 0], "in {folder}");
    }
}

#[tokio::test]
async fn git_runs_the_hooks_but_changes_nothing_that_runs_code() {
    let machine = repository().script(".git/hooks/pre-commit", "echo hooked >&2; exit 1");
    let settings = machine.read(".git/config");
    let probe =
        Probe::new().allow(["exec=sh", "fs.read=.", "fs.write=."]).deny(["fs.write=*.lock"]);
    let fixture = machine.open(probe).await;
    assert_eq!(printed(&fixture, "! git commit --allow-empty -m a 2>&1").await, "hooked\n");
    printed(&fixture, "git commit -qn --allow-empty -m a && git checkout -qb config && git gc -q")
        .await;
    for script in [
        "git config core.pager evil",
        "git status && echo >.git/hooks/pre-commit",
        "git status && echo ../x >.git/commondir",
        "git status && mv .git/refs/heads .git/modules",
        "git status && ln -sf ../hooks/pre-commit .git/logs/HEAD",
    ] {
        assert!(!succeeds(&fixture, script).await, "{script}");
    }
    assert_eq!(machine.read(".git/config"), settings);
}

#[tokio::test]
async fn git_is_shown_no_credential_and_no_file_outside_the_grants() {
    let machine = repository().file("untracked", "hush");
    let fixture = working_in(&machine, "pkg").allowing(&["exec=sh", "fs.read=."]).await;
    let settings = printed(&fixture, "git config --list && git status --short").await;
    assert_contains(&settings, "remote.origin.url=https://example.invalid/a\n");
    assert_contains(&settings, "?? ../untracked\n");
    assert!(!settings.contains("hush") && !settings.contains("credential"), "{settings}");
    assert_eq!(denials(&fixture), [""; 0]);
    for file in ["../untracked", "~/.git-credentials"] {
        assert!(!succeeds(&fixture, &format!("git hash-object {file}")).await, "{file}");
    }
    assert!(!succeeds(&fixture, "git tag a").await);
    assert_eq!(denials(&fixture).last().unwrap(), "fs.write=.");
}

#[tokio::test]
async fn only_git_gets_the_repository_and_only_one_that_is_really_there() {
    let machine = repository().file("../archive/.git", "gitdir: ../work/.git\n");
    let cat = json!({"program": "cat", "arguments": ["../.git/HEAD", "../../home/.gitconfig"]});
    let fixture = working_in(&machine, "pkg").allowing(&["exec=cat", "fs.read=."]).await;
    assert_eq!(fixture.ok(json!(["programs.run", cat])).await["out"], "");

    let fixture = working_in(&machine, "../archive").allowing(&["exec=sh", "fs.read=."]).await;
    assert!(!succeeds(&fixture, "git log").await);
    assert_contains(denials(&fixture).concat(), "work/.git/HEAD");
}

#[tokio::test]
async fn a_bare_repository_gives_nothing_of_the_work_trees_inside_it() {
    let machine = repository();
    prepare(
        &machine,
        "git clone -q --bare . ../r.git; cd ../r.git
         for name in main other remotes; do git worktree add -q $name; echo hush >$name/.env; done
         echo hush >notes; : >other/config",
    );
    let probe = Probe::new().allow(["exec=sh", "fs.read=.", "fs.write=."]).deny(["fs.read=.env"]);
    let fixture = working_in(&machine, "../r.git/main").open(probe).await;
    assert_eq!(printed(&fixture, &format!("cd pkg && {COMMIT}")).await, "Ada\n\na\n");
    for file in [".env", "../other/pkg/a", "../remotes/pkg/a", "../notes"] {
        assert!(!succeeds(&fixture, &format!("git hash-object {file}")).await, "{file}");
    }
    assert!(!succeeds(&fixture, "git version && : >../other/index.js").await);
}

#[tokio::test]
async fn an_archive_cannot_pass_the_folder_around_it_off_as_a_repository() {
    let machine = Machine::new().file("logs/private", "hush");
    let machine = machine.file("linked/.git", "gitdir: ../worktrees/a\n");
    let machine = machine.file("worktrees/a/gitdir", "../../linked/.git\n");
    let machine = machine.file("module/.git", "gitdir: ..\n");
    let machine = machine.file("config", "[core]\nworktree = module\n");
    for folder in ["linked", "module"] {
        let fixture = working_in(&machine, folder).allowing(&["exec=sh", "fs.read=."]).await;
        assert!(!succeeds(&fixture, "git version; cat ../logs/private").await, "{folder}");
    }
}

#[tokio::test]
async fn history_that_may_not_be_read_cannot_be_moved_to_where_it_may() {
    let machine = repository();
    prepare(&machine, "git clone -q . ../home/other");
    let grants = ["exec=sh", "fs.read=.", "fs.write=.", "fs.write=~/other"];
    let fixture = machine.allowing(&grants).await;
    for place in ["$TMPDIR/a", "a", ".git/objects/a"] {
        let script = format!("git version && mv ~/other/.git/packed-refs \"{place}\"");
        assert!(!succeeds(&fixture, &script).await, "{place}");
    }
    assert!(machine.read("../home/other/.git/packed-refs").is_some());
}

#[tokio::test]
async fn renaming_or_deleting_a_branch_needs_the_repositorys_settings() {
    let script = "git branch a && git branch -m a b && git branch -d b";
    let fixture = repository().open(in_the_workspace()).await;
    assert!(!succeeds(&fixture, script).await);
    assert_eq!(denials(&fixture), ["fs.write=.git/config.lock"]);
    let fixture = repository().open(in_the_workspace().allow(["fs.write=.git"])).await;
    printed(&fixture, script).await;
    assert_eq!(denials(&fixture), [""; 0]);
}
