"""What is read from git: as GitHub gives it, and the same under any settings."""

import json
import os
from pathlib import Path

import pytest

from matchrun.commits.clones import open_clones
from matchrun.commits.patches import read_patches
from matchrun.corpus import Batch, Corpus, read_corpus
from matchrun.plumbing.files import bundled
from tests.support.builders import case, read, write

CODE = "def outer():\n" + "".join(f"    step_{n}()\n" for n in range(12))


def patches(path, *hashes):
    return list(read_patches(open_clones([str(path)]).require(hashes)))


def test_a_commit_is_its_whole_message_and_each_file_from_its_first_hunk(repo):
    root = repo.commit(
        "start\n\n\x01diff --git\n", {"old.py": CODE, "same.py": "s\n", "gone": "-- g\n"}
    )
    for source, target in (("old.py", "new.py"), ("same.py", "moved.py")):
        repo.git("mv", source, target)
    (repo.path / "gone").unlink()
    files = {
        "new.py": CODE.replace("step_11", "last"),
        "청구 서.txt": "값",
        'odd"\tname': b"caf\xe9\r\n",
        "image.bin": b"\0\1",
        "empty": "",
        "huge.txt": "0123456789\n" * 100_000,
    }
    first, second = patches(repo.path, root, repo.commit("고침\n\nwhy", files))
    assert first.message == "start\n\n\x01diff --git"
    assert dict(first.files)["gone"] == "@@ -0,0 +1 @@\n+-- g"
    assert second.message == "고침\n\nwhy"
    assert second.files == [
        ("gone", "@@ -1 +0,0 @@\n--- g"),
        (
            "new.py",
            "@@ -10,4 +10,4 @@ def outer():\n     step_8()\n     step_9()\n     step_10()\n"
            "-    step_11()\n+    last()",
        ),
        ('odd"\tname', "@@ -0,0 +1 @@\n+caf\ufffd\r"),
        ("청구 서.txt", "@@ -0,0 +1 @@\n+값\n\\ No newline at end of file"),
    ]


def test_vendored_files_do_not_crowd_out_the_rest_of_a_large_commit(repo, monkeypatch):
    monkeypatch.setattr("matchrun.commits.patches.MOST_PATCH_BYTES", 200)
    files = {"node_modules/a.js": CODE * 2, "node_modules/b.js": CODE, "src/app.js": "app\n"}
    (patch,) = patches(repo.path, repo.commit("vendor", files))
    assert [file.path for file in patch.files] == ["node_modules/a.js", "src/app.js"]


@pytest.mark.parametrize(
    "files",
    [{"uv.lock": "x"}, {"a/logo.PNG": "x", "dist/app.js": "x"}, {"data.bin": b"\0"}, {}],
    ids=str,
)
def test_check_reports_an_expected_commit_that_the_service_never_indexes(matchrun, repo, files):
    mixed, noise = repo.commit("both", {"a.py": "x", "go.sum": "x"}), repo.commit("noise", files)
    cases = [case("a", expected_commit_hashes=[mixed]), case("b", expected_commit_hashes=[noise])]
    write("cases/golden.json", cases)
    Path("matchrun.toml").write_text('repo = "repo"')
    result = matchrun("cases", "check")
    assert (result.code, result.out.count("problem:")) == (1, 1)
    assert f"{noise} changes only lock, binary or generated files" in result.out


SETTINGS = {
    "diff.orderFile": "../order",
    "diff.context": "9",
    "diff.interHunkContext": "9",
    "diff.algorithm": "patience",
    "diff.renames": "false",
    "diff.noprefix": "true",
    "diff.suppressBlankEmpty": "true",
    "diff.external": "false",
    "diff.shout.textconv": "tr a-z A-Z <",
    "core.bigFileThreshold": "1",
    "core.quotePath": "true",
    "color.ui": "always",
    "log.showRoot": "false",
    "log.showSignature": "true",
    "i18n.logOutputEncoding": "EUC-KR",
    "format.pretty": "oneline",
}


@pytest.mark.parametrize("where", ["the clone", "the home", "variables"])
def test_no_setting_attribute_or_replacement_changes_a_result(
    matchrun, repo, tmp_path, monkeypatch, where
):
    hashes = [
        repo.commit(
            "feat: 청구서 발행을 추가한다", {"a.py": CODE + "\nend\n", "청구.py": "bill\n"}
        ),
        repo.commit("feat: retry failed uploads", {"a.py": CODE + "\nretry\n", "z.py": "upload\n"}),
        repo.commit("fix: close idle sockets early", {"z.py": "sockets\n"}),
    ]

    def results(name):
        matchrun("cases", "mine", "--repo", "repo", "--out", f"{name}.json")
        matchrun("corpus", "add", "--repo", "1=repo", "--corpus", f"{name}-corpus.json")
        run = matchrun("run", "--repo", "repo", "--cases", f"{name}.json", "--fixture", f"{name}-f")
        assert run.code == 0
        files = [read(f"{name}{end}") for end in (".json", "-corpus.json", "-f")]
        return patches(repo.path, *hashes), json.dumps(files)

    plain, attributes = results("plain"), "a.py -diff\nz.py diff=shout\n"
    Path("order").write_text("z.py\n청구.py\n", "utf-8")
    if where == "the clone":
        repo.git("replace", "--graft", hashes[2], hashes[0])
        for setting in SETTINGS.items():
            repo.git("config", *setting)
        (repo.path / ".gitattributes").write_text(attributes)
        (repo.path / ".git/info/attributes").write_text(attributes)
        (repo.path / ".git/info/grafts").write_text(f"{hashes[1]}\n")
    elif where == "the home":
        (home := tmp_path / "xdg/git").mkdir(parents=True)
        for setting in SETTINGS.items():
            repo.git("config", "--file", home / "config", *setting)
        (home / "attributes").write_text(attributes)
        monkeypatch.setenv("XDG_CONFIG_HOME", str(home.parent))
    else:
        quoted = " ".join(f"'{key}={value}'" for key, value in SETTINGS.items())
        monkeypatch.setenv("GIT_CONFIG_PARAMETERS", quoted)
        monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=0")
        monkeypatch.setenv("GIT_EXTERNAL_DIFF", "false")
        monkeypatch.setenv("GIT_OBJECT_DIRECTORY", os.devnull)
        monkeypatch.setenv("LC_ALL", "ko_KR.EUC-KR")
    assert results("odd") == plain


@pytest.mark.parametrize("kind", ["--bare", "--filter=blob:none", "--shared", "worktree"])
def test_every_kind_of_clone_gives_the_same_patches(repo, tmp_path, kind):
    hashes = [repo.commit("one", {"a": "1\n"}), repo.commit("two", {"a": "2\n"})]
    repo.git("config", "uploadpack.allowFilter", "true")
    if kind == "worktree":
        repo.git("worktree", "add", "--quiet", "--detach", "../copy")
    else:
        source = repo.path if kind == "--shared" else f"file://{repo.path}"
        repo.git("clone", "--quiet", kind, source, "../copy")
    assert patches(tmp_path / "copy", *hashes) == patches(repo.path, *hashes)


def test_aliases_and_spare_ids_never_change_since_services_and_cassettes_hold_them():
    batch = Batch(1, ("a" * 40, "b" * 40))
    assert (Corpus(Path(), (batch,)).digest, batch.spare_id, batch.entries[0].alias) == (
        "ccc0be1ae34fb56f",
        995383479,
        "7afbd9213b55a9cd9f89dd3fd3c91a0483c109f1",
    )


def test_the_golden_corpus_holds_every_label_of_the_golden_set():
    corpus = read_corpus(bundled("corpus.json"))
    cases = read(bundled("golden.json"))["cases"]
    labels = {h for c in cases for key in c if key.endswith("_hashes") for h in c[key]}
    assert len(corpus.entries) == 120
    assert labels <= {entry.commit for entry in corpus.entries}
