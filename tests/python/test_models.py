"""sluice.torch.swap() on models from transformers, peft and torchvision, with random weights."""

import copy

import peft
import pytest
import sluice.torch
import torch
import torchvision
import transformers
from swapped_models import peak_bytes
from torch.testing import assert_close

IDS = torch.arange(2 * 24).reshape(2, 24)


def language_model(kind, **more):
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=64,
        hidden_size=32,
        intermediate_size=176,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=2,
        pad_token_id=0,
        bos_token_id=1,
        eos_token_id=2,
        **more,
    )
    return transformers.AutoModelForCausalLM.from_config(config)


def train(model):
    model.zero_grad()
    loss = model(IDS, labels=IDS).loss
    loss.backward()
    return loss, {name: p.grad for name, p in model.named_parameters() if p.grad is not None}


@pytest.mark.parametrize(
    ("kind", "more", "replaced"),
    [
        ("llama", {"mlp_bias": True}, ["SwiGLU", "SiLU"]),
        ("qwen2", {"hidden_act": "swish"}, ["SwiGLU", "SiLU"]),
        ("phi3", {}, ["SwiGLU", "SiLU"]),
        ("mixtral", {"num_local_experts": 2}, ["SiLU"]),
        ("gemma", {}, []),
    ],
)
def test_language_models(kind, more, replaced):
    stock = language_model(kind, **more)
    ours = copy.deepcopy(stock)
    assert [*sluice.torch.swap(ours).values()] == 2 * replaced
    assert_close(ours.state_dict(), stock.state_dict())
    assert_close(train(ours), train(stock))
    for run in (train, torch.no_grad()(lambda model: model(IDS))):
        assert peak_bytes(run, ours) <= peak_bytes(run, stock)
    ours.gradient_checkpointing_enable()
    assert_close(train(ours), train(stock))


@pytest.mark.parametrize("swap_first", [False, True])
def test_lora(swap_first):
    def adapted(swap_before, swap_after):
        torch.manual_seed(0)
        model = language_model("llama")
        changed = sluice.torch.swap(model) if swap_before else {}
        config = peft.LoraConfig(target_modules="all-linear", init_lora_weights=False)
        model = peft.get_peft_model(model, config)
        changed |= sluice.torch.swap(model) if swap_after else {}
        return model, changed

    (stock, _), (ours, changed) = adapted(False, False), adapted(swap_first, not swap_first)
    assert [*changed.values()] == ["SwiGLU", "SiLU"] * 2
    loss, gradients = train(ours)
    assert any("down_proj.lora_A" in name for name in gradients)
    assert_close((loss, gradients), train(stock))


def test_efficientnet():
    stock, images = torchvision.models.efficientnet_b0(num_classes=4), torch.randn(4, 3, 64, 64)
    ours = copy.deepcopy(stock)
    assert len(sluice.torch.swap(ours)) == 49

    def train(model):
        torch.manual_seed(0)
        y = model(images)
        return y, torch.autograd.grad(y.square().sum(), model.features[0][0].weight)[0]

    for actual, expected in zip(train(ours), train(stock), strict=True):
        assert (actual - expected).norm() < 1e-3 * expected.norm()
    for run in (train, torch.no_grad()(lambda model: model.eval()(images))):
        assert peak_bytes(run, ours) <= peak_bytes(run, stock)


def test_torchvision_takes_the_module_as_an_activation_layer():
    block = torchvision.ops.Conv2dNormActivation(3, 4, activation_layer=sluice.torch.SiLU)
    images = torch.randn(2, 3, 5, 5)
    assert block[2].inplace
    assert_close(block(images), torch.nn.functional.silu(block[1](block[0](images))))
