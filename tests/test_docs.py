"""The manual's samples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from manual import PAGES, ROOT, samples

from sturdyrules.study.config import parse_config


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page)], ids=lambda p: p.name)
def test_samples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in samples(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        elif language == "yaml":
            parse_config({"datasets": {"iris": None}} | yaml.safe_load(code))
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


def test_links_lead_to_a_file_and_a_heading():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in slugs, f"{page.name}: {file}#{anchor}"


def test_the_imports_that_the_first_manual_showed_still_work():
    from sturdyrules.learners import covering, prism
    from sturdyrules.models.rule_list import merge
    from sturdyrules.rules import rule_list

    assert (covering.prism_rules, rule_list.merge) == (prism.covering.prism_rules, merge)
