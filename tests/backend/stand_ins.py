"""A CmdStan that builds in no time, and ways to watch processes."""

import time
from contextlib import suppress

import psutil

MAKEFILE = """\
CMDSTAN_VERSION := {version}.0
COMPILE = sh compiler.sh $@ $(if $(USER_HEADER),tuned,stan) $(CXXFLAGS)
%: %.stan
\t@$(if $(CMDSTAN_MAIN),echo worker >$@,$(COMPILE))
"""
COMPILER = """\
echo $2 >>builds
printf '%s\\n' "$CXX" "$@" >arguments
. ./hook.sh
echo $2 >$1.o
printf '#!/bin/sh\\ntest ! -e "$0.unlinked" # %s\\n' $2 >$1
"""


class FakeCmdStan:
    """Real make, with a script for a compiler. The programs only start and end."""

    def __init__(self, folder, version="2.39"):
        self.folder = folder
        (folder / "make").mkdir(parents=True)
        (folder / "makefile").write_text(MAKEFILE.format(version=version))
        (folder / "compiler.sh").write_text(COMPILER)
        (folder / "builds").touch()
        self.while_compiling("")

    def while_compiling(self, commands):
        """Shell commands, to which $1 is the program and $2 the engine."""
        (self.folder / "hook.sh").write_text(commands)

    @property
    def builds(self):
        return (self.folder / "builds").read_text().split()

    @property
    def arguments(self):
        """The last build's compiler, program, engine and flags."""
        return (self.folder / "arguments").read_text().splitlines()


def fake_conda(prefix):
    """A conda environment whose activation chooses the compiler, as conda-forge's does."""
    (prefix / "conda-meta").mkdir(parents=True)
    (prefix / "conda-meta" / "cmdstan-2.39.0-0.json").touch()
    scripts = prefix / "etc" / "conda" / "activate.d"
    scripts.mkdir(parents=True)
    (scripts / "gxx.sh").write_text(
        'echo chatter; export CXX=conda-c++ CXXFLAGS="-isystem $CONDA_PREFIX/include $CXXFLAGS"'
    )
    return FakeCmdStan(prefix / "bin" / "cmdstan")


def commands_naming(path):
    """The command lines of all living processes that mention a path."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found.append(" ".join(process.cmdline()))
    return [command for command in found if str(path) in command]


def wait_until(condition, patience=180):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.25)
