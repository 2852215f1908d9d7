"""Times answers about a result: socialsig beside plain transformers in bfloat16 reading the whole script.

    python -m lab.benchmarks.answers out/conversation

Both use the built-in model's weights and the same threads. Loading is timed apart. Questions that socialsig
answers from computed facts alone take no time to speak of, so the defaults are ones that need the model.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import socialsig
from socialsig import llm, models, script
from socialsig.reasoning import embedding
from socialsig.timeline import Timeline

QUESTIONS = ("How do the speakers feel about each other?", "What should the first speaker do next?")
_REPLY_TOKENS = 90  # What socialsig allows the built-in model.

Answerer = Callable[[str], str]


def ours(timeline: Timeline) -> Answerer:
    llm.open_model().choose(llm.chat("Warm up.", "Ready?"), ["yes", "no"])
    embedding.embed(["Warm up."])

    def answer(question: str) -> str:
        given = socialsig.ask(timeline, question)
        return f"({given.basis}) {given.answer}"

    return answer


def plain(timeline: Timeline) -> Answerer:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(models.threads())
    folder = models.fetch("chat")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16)
    model.generate(**tokenizer("Warm up.", return_tensors="pt"), max_new_tokens=1)

    def answer(question: str) -> str:
        messages = [{"role": "user", "content": f"{script.render(timeline)}\nQuestion: {question}\nAnswer briefly."}]
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        read = prompt["input_ids"].shape[1]
        reply = model.generate(**prompt, max_new_tokens=_REPLY_TOKENS, do_sample=False)[0, read:]
        return f"({read} tokens read, {len(reply)} written) {tokenizer.decode(reply, skip_special_tokens=True)}"

    return answer


def timed(name: str, load: Callable[[Timeline], Answerer], timeline: Timeline, questions: list[str]) -> list[float]:
    """Seconds for each question, after printing them with the answers."""
    began = time.perf_counter()
    answer = load(timeline)
    print(f"{name}: loaded in {time.perf_counter() - began:.1f} s")
    seconds = []
    for question in questions:
        began, cpu = time.perf_counter(), time.process_time()
        text = " ".join(answer(question).split())
        seconds.append(time.perf_counter() - began)
        print(f"  {seconds[-1]:.1f} s ({time.process_time() - cpu:.1f} s of CPU)  {question}\n    {text}", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("result", type=Path)
    parser.add_argument("questions", nargs="*", default=list(QUESTIONS))
    options = parser.parse_args()
    timeline = socialsig.load(options.result)
    llm.prepare()
    fast = timed("socialsig", ours, timeline, options.questions)
    slow = timed("plain transformers", plain, timeline, options.questions)
    print(f"Times as fast, on {models.threads()} threads:")
    print(f"  the first question, with nothing cached: {slow[0] / fast[0]:.1f}")
    print(f"  all questions: {sum(slow) / sum(fast):.1f}")


if __name__ == "__main__":
    main()
