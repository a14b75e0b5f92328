from dataclasses import replace

import pytest
import torch

from tolka.model.attention import hide, scaled_dot_product
from tolka.model.config import Config
from tolka.model.transformer import Transformer

SMALL = Config(30, width=16, heads=2, head_dim=8, inner_width=24, encoder_layers=2, decoder_layers=2, max_positions=32)
LAYOUTS = {
    "sinusoidal": SMALL,
    "learned, norm last": replace(SMALL, positions="learned", first_position=2, norm_first=False, norm_embeddings=True),
    "relative, gated": replace(SMALL, positions="relative", norm="rms", gated=True, bias=False, tied_output=False),
}


@pytest.fixture(params=LAYOUTS)
def model(request) -> Transformer:
    torch.manual_seed(0)
    return Transformer(LAYOUTS[request.param]).eval()


@pytest.fixture
def batch():
    """Sources of 7, 4 and 1 tokens, their padding, and targets."""
    ids = torch.randint(30, (2, 3, 7), generator=torch.Generator().manual_seed(1))
    return ids[0], torch.arange(7) >= torch.tensor([[7], [4], [1]]), ids[1]


def test_attention_equals_pytorchs_own():
    query, key, value = torch.randn(3, 2, 4, 5, 8, generator=torch.Generator().manual_seed(0))
    causal = hide(torch.ones(5, 5, dtype=torch.bool).triu(1))
    mixed, _ = scaled_dot_product(query, key, value, causal, 8**-0.5)
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
    torch.testing.assert_close(mixed, expected.transpose(1, 2).flatten(2))


def test_cached_decoding_equals_uncached(model, batch):
    source, padding, target = batch
    memory, cache = model.encode(source, padding), {}
    steps = [model.logits(model.decode(part, memory, cache)) for part in target.split([2, 1, 1, 3], dim=1)]
    torch.testing.assert_close(torch.cat(steps, 1), model(source, padding, target))


def test_padding_changes_nothing(model, batch):
    source, padding, target = batch
    alone = model(source[1:2, :4], padding[1:2, :4], target[1:2])
    torch.testing.assert_close(model(source, padding, target)[1:2], alone)


def test_no_token_sees_a_later_one(model, batch):
    source, padding, target = batch
    changed = torch.cat([target[:, :4], (target[:, 4:] + 1) % 30], 1)
    before, after = model(source, padding, target), model(source, padding, changed)
    torch.testing.assert_close(before[:, :4], after[:, :4])
    assert not torch.allclose(before[:, 4], after[:, 4], atol=1e-3)


def test_the_order_of_the_source_matters(model, batch):
    source, padding, target = (part[:1] for part in batch)
    assert not torch.allclose(model(source, padding, target), model(source.flip(1), padding, target), atol=1e-4)


def test_every_trainable_weight_gets_a_gradient(model, batch):
    model.train()(*batch).logsumexp(-1).sum().backward()
    gradients = {name: weight.grad for name, weight in model.named_parameters() if weight.requires_grad}
    assert [name for name, gradient in gradients.items() if gradient is None or not gradient.isfinite().all()] == []
