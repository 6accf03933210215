"""`luxe loop pr`: push the run's branch, and open a pull request with the report as its description."""

import re
import shlex
import shutil
import subprocess

import click

from luxe_core import App, ConfigError, LuxeError, git, one_line, plural, printable

from ..records.state import State
from ..views.report import Report, current_report
from ..views.wording import phases_named

_LONGEST_BODY = 60_000  # in bytes; GitHub takes 65,536 characters
_USUAL_TRUNKS = ("main", "master")
_EXAMPLE_BRANCH = "luxe/night"
# As in https://HOST/OWNER/NAME and git@HOST:OWNER/NAME, and not in a folder's path.
_REMOTE_AND_OWNER = re.compile(r"(?m)^remote\.(\S+)\.url (?:\w+://[^/\s]+/|[^/:\s]+:)([\w.-]+)/[\w.-]+/?$")


async def open_pull_request(app: App, *, draft: bool, remote: str | None, base: str | None, head: str | None) -> None:
    report = await current_report(app)
    state = report.status.state
    _refuse_what_cannot_be_proposed(report)
    remote = remote or await _usual_remote(app, state)
    base = base or state.base_branch
    head = head or state.branch
    is_a_trunk = head in {base, *await _trunks(app, remote)}
    if not shutil.which("gh"):
        target = _EXAMPLE_BRANCH if is_a_trunk else head
        by_hand = ["git", "push", remote, target if target == state.branch else f"{state.branch}:{target}"]
        raise ConfigError(
            "Opening a pull request needs GitHub's `gh`. Install it and run `gh auth login`. For another host, run "
            f"`{shlex.join(by_hand)}`, propose {target} there, and take the description from `luxe loop report`."
        )
    if is_a_trunk:
        raise ConfigError(
            f"Pushing the work to {head} would leave no pull request to open. "
            f"Name a new branch for the push, as in `luxe loop pr --head {_EXAMPLE_BRANCH}`."
        )
    # The person's own git, with their credentials, hooks and prompts. It never forces.
    push = ["git", "push", "--", remote, f"refs/heads/{state.branch}:refs/heads/{head}"]
    if subprocess.run(push, cwd=app.workspace, check=False).returncode:
        raise LuxeError(f"git could not push {state.branch} to {remote}, so no pull request was opened.")
    await _note_unpushed_base(app, state, remote, base)

    create = [
        "gh",
        "pr",
        "create",
        "--head",
        await _as_gh_knows_it(app, remote, head),
        "--title",
        app.mask(_title(state)),
    ]
    create += ["--body", app.mask(_description(report))]
    if base:
        create += ["--base", base]
    if draft or not state.finished:
        create.append("--draft")
    done = subprocess.run(create, cwd=app.workspace, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if existing := re.search(r"already exists:\s*(\S+)", done.stderr):
        click.echo(printable(f"Pushed {head}. Its pull request keeps the description that it has: {existing[1]}"))
    elif done.returncode:
        raise LuxeError(f"{head} is pushed, but gh could not open the pull request: {one_line(done.stderr, 600)}")
    else:
        click.echo(printable(done.stdout.strip()))


def _refuse_what_cannot_be_proposed(report: Report) -> None:
    state = report.status.state
    if report.status.running:
        raise ConfigError("The loop is still running. Wait for it with `luxe loop watch`, or end it with `pause`.")
    if not state.branch:
        raise ConfigError("The loop has made no branch to push. Start it with --worktree, or with --commit.")
    if report.status.has_lost_its_branch:
        raise ConfigError(f"The branch {state.branch} no longer exists, so there is nothing to push.")
    if report.uncommitted:
        raise ConfigError(
            f"The branch {state.branch} lacks {phases_named(report.uncommitted)}, which a run without --commit left "
            "in your checkout. Commit that work first."
        )
    if not report.diffstat:
        raise ConfigError(f"The branch {state.branch} holds no work from this plan, so there is nothing to propose.")


async def _note_unpushed_base(app: App, state: State, remote: str, base: str) -> None:
    """The run began on the person's own branch, which may be ahead of the remote's."""
    if state.base and base:
        ahead = await git(app.workspace, "rev-list", f"refs/remotes/{remote}/{base}..{state.base}", "--", ok=(0, 128))
        if count := len(ahead.split()):
            commits = plural(count, "commit")
            app.warn(f"The pull request also holds {commits} from before the run, which {remote}/{base} lacks.")


async def _usual_remote(app: App, state: State) -> str:
    """Where `git push` would send the branch that the run began on."""
    remotes = (await git(app.workspace, "remote")).decode().split()
    if not remotes:
        raise ConfigError("This repository has no remote to push to. Add one with `git remote add origin URL`.")
    began_on = state.base_branch or state.branch
    for key in (f"branch.{began_on}.pushRemote", "remote.pushDefault", f"branch.{began_on}.remote"):
        if (name := (await git(app.workspace, "config", key, ok=(0, 1))).decode().strip()) in remotes:
            return name
    if "origin" in remotes or len(remotes) == 1:
        return "origin" if "origin" in remotes else remotes[0]
    raise ConfigError(f"This repository has several remotes: {', '.join(remotes)}. Name one with --remote.")


async def _trunks(app: App, remote: str) -> tuple[str, ...]:
    """The names that the remote's default branch may have."""
    prefix = f"refs/remotes/{remote}/"
    known = await git(app.workspace, "symbolic-ref", "--quiet", f"{prefix}HEAD", ok=(0, 1, 128))
    return (known.decode().strip().removeprefix(prefix), *_USUAL_TRUNKS)


async def _as_gh_knows_it(app: App, remote: str, head: str) -> str:
    """With a fork and its upstream as remotes, gh looks for a bare name upstream. It needs OWNER:BRANCH."""
    urls = (await git(app.workspace, "config", "--get-regexp", r"^remote\..*\.url$", ok=(0, 1))).decode()
    owners = dict(_REMOTE_AND_OWNER.findall(urls))
    is_a_fork = remote in owners and len({owner.lower() for owner in owners.values()}) > 1
    return f"{owners[remote]}:{head}" if is_a_fork else head


def _title(state: State) -> str:
    return one_line(state.subject or state.phases[0].title or state.branch, 200)


def _description(report: Report) -> str:
    """The report without its ending, and without each phase's details if those would make it too long."""
    overview, details = "\n".join(report.overview()), "\n".join(report.details())
    whole = printable(f"{overview}\n{details}").encode(errors="replace")
    if len(whole) <= _LONGEST_BODY:
        return whole.decode()
    shortened = printable(overview).encode(errors="replace")[:_LONGEST_BODY].decode(errors="ignore")
    return f"{shortened}\nThe details are too long for this page. `luxe loop report` has them."
