"""Generates text, a prompt at a time, with a small Llama that has random weights."""
# mypy: disable-error-code="import"

import argparse
import time

import torch
from torch.cuda import nvtx
from transformers import LlamaConfig, LlamaForCausalLM

PROMPTS, PROMPT_TOKENS, NEW_TOKENS, VOCABULARY = 6, 32, 64, 8192


def answer(model: LlamaForCausalLM, prompt: torch.Tensor, graphs: bool) -> int:
    # With a cache of fixed shape, generate compiles the decoding step into a CUDA graph.
    cache = {"cache_implementation": "static"} if graphs else {}
    with nvtx.range("generate"):
        tokens = model.generate(  # cause: launch-bound
            prompt, attention_mask=torch.ones_like(prompt), do_sample=False, pad_token_id=0,
            min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, **cache)
    return len(tokens[0, PROMPT_TOKENS:].tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", action="store_true",
                        help="decode with CUDA graphs; compiling them takes a while")
    options = parser.parse_args()

    torch.manual_seed(0)
    config = LlamaConfig(vocab_size=VOCABULARY, hidden_size=512, intermediate_size=1408,
                         num_hidden_layers=4, num_attention_heads=8, num_key_value_heads=4,
                         max_position_embeddings=256)
    model = LlamaForCausalLM(config).to("cuda", torch.bfloat16).eval()
    prompts = torch.randint(3, VOCABULARY, (PROMPTS, 1, PROMPT_TOKENS), device="cuda")
    with nvtx.range("warm-up"):
        for prompt in prompts[:2]:
            answer(model, prompt, options.graphs)

    started = time.perf_counter()
    with nvtx.range("steady"):
        tokens = sum(answer(model, prompt, options.graphs) for prompt in prompts)
    print(f"tokens: {tokens}\ntime_ms: {(time.perf_counter() - started) * 1e3:.3f}")


if __name__ == "__main__":
    main()
