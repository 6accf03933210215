"""Commands that reach the machine, other people's processes, a registry or Luxe itself."""

import os
import re

from luxe_guard.floor.rule import Invocation, Rule, has_operands
from luxe_guard.shell.marks import PROCESSES

_ROOT = "runs as another user"
_DISKS = "changes disks or file systems"
_MACHINE = "changes the machine, not the project"
_OTHERS = "can end processes that are not the agent's: kill a job or an id that it started"
_PUBLISHES = "publishes a release, which cannot be taken back"
_DRY = "--dry-run --dryrun"
# The uses of `luxe` itself that decide nothing.
_LUXE_READS = re.compile(
    r"(policy|doctor|models|sessions|plugin (list|new)|loop (status|report)|royal log)\b.*"
    r"|([a-z]+ )*(--help|--version)"
)


def _kills_others(call: Invocation) -> bool:
    args = list(call.command.args)
    if args[:1] in (["-0"], ["-l"]):
        return False
    if args[:1] in (["-s"], ["-n"]):
        targets = args[2:]
    elif len(args) > 1 and args[0].startswith("-"):  # a signal, as in `kill -9 ID`
        targets = args[1:]
    else:
        targets = args
    vital = {str(pid) for pid in (1, os.getpid(), os.getppid(), os.getpgrp())}
    return any(PROCESSES in target or target.lstrip("-") in vital for target in targets)


def _not_own_children(call: Invocation) -> bool:
    parents = call.options.values("-P --parent")
    return not parents or any(parent.isdigit() or PROCESSES in parent for parent in parents)


def _changes_a_keychain(call: Invocation) -> bool:
    verbs = ("delete-", "add-", "set-", "remove-", "create-", "import")
    return any(operand.startswith(verbs) for operand in call.options.operands[:1])


def _sets_something(call: Invocation) -> bool:
    """macOS's configuration tools spell each change like `-setdnsservers`."""
    return any(re.match(r"--?(set|remove|delete|create)", argument) for argument in call.command.args)


def _goal(pattern: str) -> Rule:
    """For build tools, whose goals come in any order."""
    goal = re.compile(pattern)
    return Rule(
        _PUBLISHES,
        "mvn mvnw gradle gradlew sbt lein rake",
        unless=_DRY,
        when=lambda call: any(map(goal.fullmatch, call.options.operands)),
    )


RULES = [
    Rule(_ROOT, "sudo sudoedit su doas pkexec run0 runuser"),
    Rule(_DISKS, "mkfs mke2fs mkswap mkdosfs newfs wipefs blkdiscard cryptsetup swapon swapoff"),
    Rule(_DISKS, "lvremove vgremove pvremove pvcreate mdadm tune2fs resize2fs fsck e2fsck umount"),
    Rule(_DISKS, "fdisk sfdisk cfdisk gdisk sgdisk parted", unless="-l --list"),
    Rule(_DISKS, "mount losetup", when=has_operands),
    Rule(_DISKS, "diskutil", when=lambda call: call.options.operands[:1] not in (["list"], ["info"])),
    Rule(_DISKS, "zfs zpool", "destroy|create"),
    Rule(_MACHINE, "shutdown reboot halt poweroff init telinit kexec insmod rmmod modprobe"),
    Rule(_MACHINE, "useradd userdel usermod adduser deluser groupadd groupdel passwd chpasswd"),
    Rule(_MACHINE, "chsh visudo chroot at systemd-run"),
    Rule(_MACHINE, "iptables ip6tables", unless="-L -S --list"),
    Rule(_MACHINE, "ufw nft", "enable|disable|allow|deny|reset|flush|add|delete"),
    Rule(_MACHINE, "crontab", unless="-l"),
    Rule(_MACHINE, "sysctl", when=lambda call: "=" in "".join(call.options.operands)),
    Rule(
        _MACHINE,
        "systemctl launchctl",
        "start|stop|restart|reload|kill|enable|disable|mask|isolate|reboot|poweroff|halt|suspend"
        "|hibernate|load|unload|bootout|bootstrap|remove",
    ),
    Rule(_MACHINE, "launchctl", "submit|kickstart|setenv|unsetenv|config|asuser|bsexec|attach|debug"),
    Rule(_MACHINE, "defaults", "write|delete|rename|import", valued="-host"),
    Rule(_MACHINE, "security", when=_changes_a_keychain),
    Rule(_MACHINE, "tmutil", "delete|deletelocalsnapshots|thinlocalsnapshots|disable|removedestination|restore"),
    Rule(_MACHINE, "tccutil", "reset"),
    Rule(_MACHINE, "csrutil", "disable|enable|clear"),
    Rule(_MACHINE, "nvram", unless="-p --print"),
    Rule(_MACHINE, "softwareupdate", flags="-i --install"),
    Rule(_MACHINE, "networksetup systemsetup scutil", when=_sets_something),
    Rule(_MACHINE, "service", when=lambda call: call.options.operands[1:] not in ([], ["status"])),
    Rule(
        _MACHINE,
        "apt apt-get aptitude dnf yum zypper apk snap brew port",
        "install|reinstall|add|remove|uninstall|del|erase|purge|autoremove|upgrade|dist-upgrade|full-upgrade",
        unless="-s --simulate --dry-run",
    ),
    Rule(_MACHINE, "dpkg", flags="-i -r -P --install --remove --purge"),
    Rule(_MACHINE, "pacman", flags="-S -R -U", unless="-s -i"),
    Rule(_MACHINE, "docker podman", "system prune|volume prune"),
    Rule(_OTHERS, "killall killall5 skill xkill kill-port fkill", unless="-0 -l"),
    Rule(_OTHERS, "pkill", unless="-0", valued="-P --parent", when=_not_own_children),
    Rule(_OTHERS, "fuser", flags="-k --kill"),
    Rule(_OTHERS, "kill", when=_kills_others),
    Rule(_OTHERS, "tmux", "kill-server", unless="-L -S"),
    Rule(
        _PUBLISHES,
        "npm pnpm yarn bun lerna changeset jsr deno vsce ovsx",
        "publish|pub|unpublish|deprecate|npm publish|dist-tag add|dist-tag rm",
        unless=_DRY,
        valued="--tag --otp --access --registry",
    ),
    Rule(_PUBLISHES, "npm pnpm", "publish", "--no-dry-run"),
    Rule(_PUBLISHES, "yarn", "workspace|workspaces", when=lambda call: "publish" in call.command.args),
    Rule(_PUBLISHES, "uv poetry pdm hatch flit rye maturin", "publish|upload", unless=_DRY),
    Rule(_PUBLISHES, "twine anaconda cabal stack conan luarocks hf huggingface-cli", "upload"),
    Rule(
        _PUBLISHES,
        "python",
        when=lambda call: "upload" in call.command.args and call.command.args[0].endswith("setup.py"),
    ),
    Rule(_PUBLISHES, "cargo wasm-pack", "publish|yank", unless=f"-n {_DRY}"),
    Rule(_PUBLISHES, "cargo", "release", "-x --execute"),
    Rule(_PUBLISHES, "gem nuget helm oras choco", "push|yank|delete"),
    Rule(_PUBLISHES, "dotnet", "nuget push|nuget delete"),
    Rule(_PUBLISHES, "dart flutter", "pub publish", unless=f"-n {_DRY}"),
    Rule(_PUBLISHES, "mix", "hex.publish", unless=_DRY),
    Rule(_PUBLISHES, "pod", "trunk push|repo push"),
    Rule(
        _PUBLISHES,
        "docker podman buildah nerdctl docker-compose",
        "push|image push|manifest push|compose push",
    ),
    Rule(_PUBLISHES, "docker", "build|buildx", "--push"),
    Rule(_PUBLISHES, "gh glab", "release create|release upload|release delete|repo delete"),
    Rule(_PUBLISHES, "goreleaser", "release", unless="--snapshot --skip"),
    Rule(_PUBLISHES, "semantic-release release-it", unless=f"-d --noop {_DRY}"),
    _goal(r"(.*:)?(deploy|deploy-file|release|perform|publish(?!.*Local)\w*)"),
    Rule(
        "would let the agent decide what only the user may: trust, consent, modes or phases",
        "luxe luxe_core",
        when=lambda call: not _LUXE_READS.fullmatch(" ".join(call.command.args)),
    ),
]
