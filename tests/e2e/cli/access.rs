//! Editing a config changes only its content, and keeps its owner, mode, ACL and attributes.

use std::fs;
use std::path::Path;

use gangway_tests::Scratch;

use crate::{read, run, write};

const CONFIG: &str = "{\"mcpServers\": {}, \"apiKey\": \"secret\"}";

/// Runs each command that changes the file, and checks it after each.
fn change_in_each_way(scratch: &Scratch, path: &Path, check: impl Fn()) {
    let command = || read(path)["mcpServers"]["lab"]["command"].clone();
    run(scratch, "install lab --config box/mcp.json").exits(0);
    check();
    let (installed, mut moved) = (command(), read(path));
    moved["mcpServers"]["lab"]["command"] = "/old/gangway".into();
    fs::write(path, moved.to_string()).unwrap();
    run(scratch, "install lab --refresh").exits(0);
    assert!(installed.is_string() && command() == installed);
    check();
    run(scratch, "uninstall lab").exits(0);
    assert!(command().is_null() && read(path)["apiKey"] == "secret");
    check();
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_hard_link_stays_a_name_of_the_config() {
    let scratch = Scratch::new();
    let (path, link) = (write(&scratch, "box/mcp.json", CONFIG), scratch.path().join("link.json"));
    fs::hard_link(&path, &link).unwrap();
    change_in_each_way(&scratch, &path, || assert_eq!(read(&link), read(&path)));
}

#[cfg(target_os = "macos")]
#[test]
fn acls_flags_and_attributes_stay() {
    for script in [
        "chmod +a 'daemon allow read' box/mcp.json",
        "chmod +a 'daemon allow read,file_inherit' box",
        "chflags nodump box/mcp.json",
        "xattr -w origin dotfiles box/mcp.json",
    ] {
        let scratch = Scratch::new();
        let path = write(&scratch, "box/mcp.json", CONFIG);
        let shell =
            |script| crate::finish(scratch.command("sh").args(["-ec", script])).exits(0).out;
        let show = "cd box; stat -f '%p %u %g %f' mcp.json; ls -le mcp.json | tail -n +2; xattr -l mcp.json";
        shell(script);
        let before = shell(show);
        change_in_each_way(&scratch, &path, || assert_eq!(shell(show), before, "{script}"));
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::BTreeMap;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    use gangway_tests::{binary, finish};
    use rustix::fs::{IFlags, XattrFlags, getxattr, ioctl_getflags, ioctl_setflags, listxattr};

    use super::*;
    use crate::OTHER_USER;

    const ACL: &str = "system.posix_acl_access";
    const DEFAULT_ACL: &str = "system.posix_acl_default";

    /// What `setfacl -m u:OTHER_USER:rw` makes of mode 600, as the kernel stores it.
    fn acl() -> Vec<u8> {
        acl_with_owner(6)
    }

    fn acl_with_owner(owner: u32) -> Vec<u8> {
        let entries =
            [(1, owner, !0), (2, 6, OTHER_USER), (4, 0, !0), (0x10, 6, !0), (0x20, 0, !0)];
        let words = entries.into_iter().flat_map(|(tag, rights, id)| [tag | rights << 16, id]);
        [2].into_iter().chain(words).flat_map(u32::to_le_bytes).collect()
    }

    fn set(path: &Path, name: &str, value: &[u8]) {
        rustix::fs::setxattr(path, name, value, XattrFlags::empty())
            .expect("this test needs a TMPDIR whose file system has ACLs and extended attributes");
    }

    fn access(path: &Path) -> impl PartialEq + std::fmt::Debug + use<> {
        let (mut names, file) = ([0_u8; 1024], fs::File::open(path).unwrap());
        let length = listxattr(path, &mut names[..]).unwrap();
        let attribute = |name: &str| {
            let mut value = [0_u8; 1024];
            let length = getxattr(path, name, &mut value[..]).unwrap();
            (name.to_owned(), value[..length].to_vec())
        };
        let names = str::from_utf8(&names[..length]).unwrap().split_terminator('\0');
        let (attributes, it) =
            (BTreeMap::from_iter(names.map(attribute)), file.metadata().unwrap());
        (it.mode(), it.uid(), it.gid(), attributes, ioctl_getflags(&file).ok())
    }

    fn stays(mode: u32, prepare: impl Fn(&Path)) {
        let scratch = Scratch::new();
        let path = write(&scratch, "box/mcp.json", CONFIG);
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        // New folders inherit this ACL. It lets their owner enter them, which only root could do
        // otherwise.
        set(scratch.path(), DEFAULT_ACL, &acl_with_owner(7));
        prepare(&path);
        let before = access(&path);
        change_in_each_way(&scratch, &path, || assert_eq!(access(&path), before));
        // With an ACL, the group's bits are the most that any other user gets.
        let folders = fs::read_dir(scratch.home().join("backups")).unwrap();
        let backups = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
        let modes: Vec<_> = backups.map(|it| it.unwrap().metadata().unwrap().mode()).collect();
        assert_eq!(modes, [0o100_600; 3]);
    }

    #[test]
    fn an_acl_stays_and_the_group_gains_nothing() {
        stays(0o600, |path| set(path, ACL, &acl()));
    }

    #[test]
    fn the_default_acl_of_the_folder_is_not_added() {
        stays(0o640, |path| set(path.parent().unwrap(), DEFAULT_ACL, &acl()));
    }

    #[test]
    fn extended_attributes_and_flags_stay() {
        stays(0o644, |path| set(path, "user.origin", b"dotfiles"));
        stays(0o644, |path| {
            let file = fs::File::open(path).unwrap();
            ioctl_getflags(&file)
                .and_then(|flags| ioctl_setflags(&file, flags | IFlags::NODUMP))
                .expect("this test needs a TMPDIR whose file system has the flags of chattr");
        });
    }

    #[test]
    fn a_file_with_an_acl_is_still_replaced_in_one_step() {
        let scratch = Scratch::new();
        let path = write(&scratch, "mcp.json", CONFIG);
        set(&path, ACL, &acl());
        let reader = fs::File::open(&path).unwrap();
        run(&scratch, "install lab --config mcp.json").exits(0);
        assert_eq!(std::io::read_to_string(reader).unwrap(), CONFIG);
    }

    #[test]
    #[ignore = "needs root; tests/privileged runs it"]
    fn the_owner_and_the_group_stay_even_where_no_new_file_can_be_given_them() {
        let give_away = |path: &Path| chown(path, Some(OTHER_USER), Some(OTHER_USER)).unwrap();
        stays(0o660, give_away);

        // The root of a namespace, like any user, cannot give a file to a user outside it.
        let scratch = Scratch::new();
        let path = write(&scratch, "mcp.json", CONFIG);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
        give_away(&path);
        let (before, mut command) = (access(&path), scratch.command("unshare"));
        command.arg("--map-root-user").arg(binary("gangway"));
        finish(command.args(["install", "lab", "--config", "mcp.json"])).exits(0);
        assert!(read(&path)["mcpServers"]["lab"].is_object());
        assert_eq!(access(&path), before);
    }
}
