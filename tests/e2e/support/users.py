"""Another user, for tests that run as root."""

import os
import pwd

from support.needs import need_root

NOBODY = pwd.getpwnam("nobody")
UNDER_SUDO = {"SUDO_UID": NOBODY.pw_uid, "SUDO_GID": NOBODY.pw_gid, "SUDO_USER": "nobody"}


def give_away(path):
    need_root("acting as another user")
    os.lchown(path, NOBODY.pw_uid, NOBODY.pw_gid)
    return path


def plant_link(path, target):
    """Makes a symbolic link of the other user's."""
    path.symlink_to(target)
    return give_away(path)
