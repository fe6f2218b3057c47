import pytest
from projects import Project


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("first") / "the project")
    project.output = project.run()
    return project


@pytest.fixture
def finished(first_run, tmp_path):
    """A project of one's own, in which the small study has run."""
    return first_run.copy(tmp_path / "project")


@pytest.fixture
def fresh(finished):
    """The same with no results, but with kernels compiled."""
    finished.clear()
    return finished
