"""The comparison on the corpus page."""

import numpy as np
from playwright.sync_api import expect

from socialsig import corpus, report
from tests.study.calls import MANIFEST, WAITS, analyzed


def test_the_page_gives_the_same_numbers_as_python_and_leads_to_each_recording(visit, tmp_path, monkeypatch):
    manifest = MANIFEST.replace("money", "</script><b>money").replace("agent s4,1,agent", "agent s4,1,")
    out = analyzed(tmp_path, monkeypatch, manifest, lambda file: (WAITS[file], 1 + 3 * WAITS[file] ** 2))
    report.write(out / "m3", play=False)
    page = visit(report.write_index(out))
    expect(page.locator("#plot circle")).to_have_count(len(WAITS))
    expect(page.locator("#plot")).to_contain_text("</script><b>money · agentnot measured")

    for measure, digits in (("latency_ms", 0), ("talk_share", 3)):
        page.get_by_label("Measure").select_option(label=measure)
        expected = corpus.compare(out, measure, by=["role", "call_type"])
        rows = [*expected.table[["mean", "low", "high"]].dropna().to_numpy()]
        rows += [*expected.differences[["difference", "low", "high"]].to_numpy()]
        rows += [*expected.interactions[["interaction", "low", "high"]].to_numpy()]
        shown = [row.split("\t")[-2:] for row in page.locator("#means tbody tr").all_inner_texts() if "n/a" not in row]
        numbers = sorted([float(mean), *map(float, ends.split(" to "))] for mean, ends in shown)
        assert len(numbers) >= 3 and abs(numbers - np.array(sorted(map(list, rows)))).max() <= 0.6 * 10**-digits

    page.get_by_label("By", exact=True).select_option(label="recording")
    page.get_by_label("And by").select_option("")
    page.locator("#plot a circle").click()
    expect(page).to_have_url((out / "m3" / "report.html").as_uri())
