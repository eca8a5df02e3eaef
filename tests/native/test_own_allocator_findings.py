"""The findings for a program that reports through gpumem.h are in its own terms."""

import os
import re

import html5lib
import pytest
from support import ANALYZE, RECORD, ROOT, STANDIN, analyze, run

SAMPLE = ROOT / "samples" / "pool"
SOURCES = [SAMPLE / "server.c", SAMPLE / "pool.c"]
FOREIGN = re.compile(
    r"(?i)torch|tensor|\.item\(|detach|autograd|optimizer|python|replay|batch|empty_cache|\bdict\b"
)


def assert_own_words(path, cause):
    results = analyze(path)
    (device,) = results["devices"]
    assert [oom["cause"] for oom in device["ooms"]] == [cause] * bool(cause)
    assert not device["what_if"] and not (device["replay"] or {}).get("address_agreement")
    assert results["findings"]
    for output in ([], ["--markdown", "-"]):
        text = run(ANALYZE, "-o", os.devnull, *output, path.name, cwd=path.parent).stdout
        assert not FOREIGN.findall(text.replace(path.parent.name, "")), text
    run(ANALYZE, path.name, cwd=path.parent)
    page = html5lib.parse((path.parent / "run.html").read_text(), namespaceHTMLElements=False)
    for element in (*page.iter("script"), *page.iter("style")):
        element.text = ""
    assert not FOREIGN.findall(" ".join(page.itertext()).replace(path.parent.name, ""))


@pytest.mark.parametrize("device", ["GPUMEM_CPU", "0"])
@pytest.mark.parametrize(("requests", "cause"), [(100, None), (400, "growth")])
def test_findings_say_nothing_of_pytorch(device, requests, cause, shop):
    pool = SOURCES[1].read_text().replace("(GPUMEM_CPU,", f"({device},")
    program = shop.build("pool.c", pool, SOURCES[0], f"-I{SAMPLE}")
    assert_own_words(shop.record(program, requests, status=None).path, cause)


FAILURES = {
    "working_set": "for (int i = 0; i < 16; i++) gpumem_alloc(0, AT(G + i * 64 * M), 64 * M);",
    "fragmentation": "for (int i = 0; i < 16; i++) gpumem_alloc(0, AT(G + i * 64 * M), M);",
}


@pytest.mark.parametrize("cause", FAILURES)
def test_other_failures_say_nothing_of_pytorch(cause, shop):
    source = f"""
        int main(void) {{
            const size_t M = 1 << 20, G = M << 10;
            for (int i = 0; i < 16; i++) gpumem_segment_alloc(0, AT(G + i * 64 * M), 64 * M);
            {FAILURES[cause]}
            gpumem_step();
            gpumem_alloc_failed(0, 128 * M);
            return 1;
        }}"""
    assert_own_words(shop.record(shop.build("job.c", source), status=1).path, cause)


def test_without_steps_a_loop_that_loads_weights_is_no_leak(shop):
    source = """
        int main(void) {
            for (size_t i = 1; i < 200; i++) {
                gpumem_alloc(0, AT(i << 24), 4 << 20);
                gpumem_alloc(0, AT(i << 32), 1 << 20);
            }
        }"""
    recording = shop.run("job.c", source)
    assert analyze(recording.path)["findings"] == []
    assert "gpumem_step()" in run(ANALYZE, recording.path, cwd=shop.folder).stdout


ON_A_CARD = """
    int main(int count, char **words) {
        void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *context, *block;
        ((int (*)(int))dlsym(cuda, "cuInit"))(0);
        ((int (*)(void **, int))dlsym(cuda, "cuDevicePrimaryCtxRetain"))(&context, 0);
        ((int (*)(void *))dlsym(cuda, "cuCtxSetCurrent"))(context);
        int (*take)(void **, size_t) = dlsym(cuda, "cuMemAlloc_v2");
        for (int left = atoi(words[1]); left && !take(&block, 100 << 20); left--)
            gpumem_segment_alloc(0, block, 100 << 20), gpumem_alloc(0, block, 100 << 20);
        gpumem_step();
        gpumem_alloc_failed(0, 100 << 20);
        return 1;
    }"""


@pytest.mark.gpu
@pytest.mark.parametrize("options", [[], ["--driver"]])
@pytest.mark.parametrize(("most", "blocks", "cause"), [(3, 3, "limit"), (99, 10, "working_set")])
def test_a_full_pool_is_told_from_a_full_card(most, blocks, cause, options, shop):
    program = shop.build("job.c", ON_A_CARD)
    run(STANDIN, "--mib", 1024, RECORD, *options, program, most, cwd=shop.folder, status=1)
    assert_own_words(shop.folder / "run.db", cause)
    (device,) = analyze(shop.folder / "run.db")["devices"]
    ledger = device["ooms"][0]["ledger"]
    assert (ledger["tensors"], sum(ledger.values())) == (blocks * 100 << 20, 1024 << 20)
