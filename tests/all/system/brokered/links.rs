//! Where the symbolic links that a child makes may lead.

use super::*;

#[tokio::test]
async fn a_link_may_lead_only_where_following_it_does_no_harm() {
    let machine = Machine::new().file("src/a", "x").file("../home/notes/a", "");
    let probe =
        in_the_workspace().allow(["fs.read=~", "fs.write=~/notes", "fs.read=~/notes/later"]);
    let fixture = machine.open(probe).await;
    printed(&fixture, "ln -s src/a b && ln -s /bin/sh shell && ln -s ../b src/c && mv b d").await;
    for script in [
        "ln -s ~/secret e",
        r#"ln -s ~/secret "$TMPDIR/e""#,
        "ln -s src/../../home e",
        "ln -s src .github",
        "ln -s a ~/notes/later",
        "mkdir -p f/g && ln -s ../../home f/g/h && mv f/g g",
    ] {
        assert!(!succeeds(&fixture, script).await, "{script}");
    }
}

#[tokio::test]
async fn a_link_cannot_be_made_to_lead_elsewhere_later() {
    let machine = Machine::new().file(".env", "hush").file("src/a", "");
    let fixture = machine.open(in_the_workspace().deny(["fs.read=./.env"])).await;
    printed(&fixture, "ln -s d/.env notes && ln -s src e").await;
    for script in [
        "ln -s . d",
        "ln -s /proc/$$/cwd/src/a f",
        "exec 3<src/a; ln -s /proc/$$/fd/3 f",
        r#"ln -s /dev/fd/999 "$TMPDIR/f""#,
    ] {
        assert!(!succeeds(&fixture, script).await, "{script}");
    }
    assert_eq!((machine.read("notes"), machine.read("f")), (None, None));
}

#[tokio::test]
async fn no_launch_point_is_made_elsewhere_and_linked_in() {
    let machine = Machine::new().file("src/a", "");
    prepare(&machine, "git init -q");
    let fixture = machine.open(in_the_workspace()).await;
    let script = r#"mkdir -p "$TMPDIR/x/.vscode"; ln -s "$PWD/src" "$TMPDIR/back"; ln -s x "$TMPDIR/y"
                    git status && mkdir .git/objects/x"#;
    printed(&fixture, script).await;
    for script in [
        r#"ln -s "$TMPDIR/x" sub"#,
        r#"ln -s "$TMPDIR/back" sub"#,
        r#"ln -s "$TMPDIR/x" "$TMPDIR/z" && mv "$TMPDIR/z" sub"#,
        "ln -s .git/objects/x sub",
        "ln -s .git sub",
        "git status && mkdir .git/objects/x/.vscode",
    ] {
        assert!(!succeeds(&fixture, script).await, "{script}");
    }
    assert!(!machine.path("sub").exists() && !machine.path(".git/objects/x/.vscode").exists());
}

#[tokio::test]
async fn a_descriptors_link_is_not_its_file() {
    let machine = Machine::new().file("a", "kept");
    let fixture = machine.open(in_the_workspace()).await;
    let link = "'/dev/fd/%d' % os.open('a', os.O_RDONLY)";
    for (statement, expected) in [
        (format!("os.unlink({link})"), "EACCES"),
        (format!("os.rename({link}, 'b')"), "EACCES"),
        (format!("os.open({link}, os.O_NOFOLLOW)"), "ELOOP"),
        (format!("os.chmod({link}, 0o600)"), "ok"),
        ("os.unlink(os.open('c', os.O_CREAT) and '/proc/self/cwd/c')".to_owned(), "ok"),
    ] {
        assert_eq!(attempt(&fixture, &statement).await, expected, "{statement}");
    }
    assert_eq!(machine.read("a").as_deref(), Some("kept"));
}
