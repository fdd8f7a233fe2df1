"""A real git repository in the directory of a test's perun."""

from support.programs import output_of


class Repository:
    def __init__(self, perun):
        self.perun = perun
        self.git("init", "--initial-branch", "main")

    def git(self, *args):
        return output_of("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid",
                         *args, cwd=self.perun.directory, env=self.perun.environment).strip()

    def commit(self, subject="Change", files=None):
        """Commit {name: content}, and give the commit's id."""
        for name, content in (files or {}).items():
            self.git("add", self.perun.write(name, content))
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")
