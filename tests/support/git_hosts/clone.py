"""A working copy in which a test makes commits."""

from support.git_server import Repository, write_files

# Each has an account on the host, and may push. `outsider` may only read.
WRITERS = ("developer", "publisher", "merger", "stranger")
BRANCH = "trunk"


def address_of(login):
    return f"{login}@example.com"


class Clone(Repository):
    def commit_on(self, branch, files, author="developer", message="Change it"):
        """A branch that is new begins at `trunk`. A file whose content is None is deleted."""
        if self.git("branch", "--list", branch):
            self.git("checkout", "--quiet", branch)
        elif branch != BRANCH:
            self.git("checkout", "--quiet", "-b", branch, BRANCH)
        write_files(self.folder, {name: content for name, content in files.items() if content is not None})
        for name in (name for name, content in files.items() if content is None):
            (self.folder / name).unlink()
        self.git("add", "--all")
        self.git(
            "commit", "--quiet", "--allow-empty", "-m", message, f"--author={author} <{address_of(author)}>"
        )
        return self.head_of(branch)

    def head_of(self, ref):
        return self.git("rev-parse", ref).strip()
