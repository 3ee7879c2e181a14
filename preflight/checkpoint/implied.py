"""A model's linear layers as its config implies them, for a checkpoint whose tensors are not at hand."""

import re
from collections import Counter
from collections.abc import Iterator

from preflight.checkpoint.config import Config
from preflight.checkpoint.layers import Layer, role_of
from preflight.checkpoint.patterns import as_name
from preflight.checkpoint.scheme import LayerScheme, QuantConfig
from preflight.core.facts.checkpoint import Component, Role

_MLP = ("gate_proj", "up_proj", "down_proj")
_NUMBERED_MLP = ("w1", "w3", "w2")


class ImpliedModel:
    """Layer names differ between families, as `mlp` and `feed_forward` do. The quantization config's spelling wins."""

    def __init__(self, config: Config, declared: QuantConfig) -> None:
        self.config, self.text = config, config.text
        written = declared.skip.written + [name for target in declared.targets for name in target.modules.written]
        names = [name for name in map(as_name, written) if role_of(name, 0) == "main"]
        self.words = {word for name in names for word in name.split(".")}
        self.expert_words = {name.rpartition(".")[2] for name in names if ".experts." in f".{name}"}
        roots = Counter(match[0] for name in names if (match := re.match(r"(?:\w+\.)+?layers\b", name)))
        usual = "model.language_model.layers" if config.has_vision else "model.layers"
        self.root = roots.most_common(1)[0][0] if roots else usual
        self.hidden = self.text.number("hidden_size", "dim", "n_embd", "d_model")
        self.one_mixer = config.model_type.startswith("nemotron_h") or "mixer" in self.words

    def layers(self) -> Iterator[LayerScheme]:
        depth = self.config.layers or 1
        for index in range(depth):
            yield from self._block(f"{self.root}.{index}", "main", index)
        if self.config.has_draft:
            appended = self.text.number("num_nextn_predict_layers") and not (self.one_mixer or self.config.deepseek_v4)
            prefix = f"{self.root}.{depth}" if appended else "mtp.layers.0"
            yield from self._attention(prefix, "draft", depth)
            yield from self._feed_forward(prefix, "draft", depth, sparse=bool(self.config.experts))

    def embedding_weights(self) -> int:
        return self.text.number("vocab_size") * self.hidden * (1 if self.text.get("tie_word_embeddings", True) else 2)

    def _spelling(self, *choices: str) -> str:
        return next((choice for choice in choices if choice in self.words), choices[0])

    def _block(self, prefix: str, role: Role, index: int) -> Iterator[LayerScheme]:
        types = self.config.layer_types
        kind = types[index] if index < len(types) else ""
        if interval := not kind and self.config.gdn and self.text.number("full_attention_interval"):
            kind = "linear_attention" if (index + 1) % interval else ""
        if kind in ("mamba", "m", "linear_attention"):
            yield from self._recurrent(prefix, role, index)
        elif kind not in ("mlp", "-", "moe", "e"):
            yield from self._attention(prefix, role, index)
        if kind in ("mlp", "-", "moe", "e") or not (types and (self.one_mixer or "mlp" in types)):
            yield from self._feed_forward(prefix, role, index, sparse=kind in ("moe", "e") or self._sparse(index, kind))

    def _sparse(self, index: int, kind: str) -> bool:
        text = self.text
        if not self.config.experts or kind in ("mlp", "-") or index in text.sequence("mlp_only_layers"):
            return False
        if index < len(listed := text.sequence("mlp_layer_types", "moe_layer_freq")):
            return listed[index] in ("sparse", 1)
        step = text.number("decoder_sparse_step", "interleave_moe_layer_step") or 1
        return index >= text.number("first_k_dense_replace", "num_dense_layers") and (index + 1) % step == 0

    def _attention(self, prefix: str, role: Role, index: int) -> Iterator[LayerScheme]:
        text, heads, hidden = self.text, self.config.heads, self.hidden
        size = text.number("v_head_dim", "head_dim") or hidden // (heads or 1)
        width = heads * size
        module = "mixer" if self.one_mixer else self._spelling("self_attn", "attention")
        if self.config.deepseek_v4:
            module = self._spelling("attn", "self_attn")
            weights = {"wq_b": text.number("q_lora_rank") * width, "wo_b": text.number("o_lora_rank") * width}
        elif self.config.mla:
            rank = text.number("q_lora_rank")
            queries = {"q_b_proj": rank * width} if rank else {"q_proj": hidden * width}
            weights = {**queries, "o_proj": hidden * width}
        else:
            keys = hidden * size * (self.config.kv_heads or heads)
            names = ("wq", "wk", "wv", "wo") if "wq" in self.words else ("q_proj", "k_proj", "v_proj", "o_proj")
            weights = dict(zip(names, (hidden * width, keys, keys, hidden * width), strict=True))
            if "qkv_proj" in self.words and "q_proj" not in self.words:
                weights = {"qkv_proj": hidden * width + 2 * keys, "o_proj": hidden * width}
        for name, count in weights.items():
            layer = Layer(f"{prefix}.{module}.{name}", "attention", role, index)
            yield LayerScheme(layer, None, count, width if name in ("o_proj", "wo") else 0)

    def _recurrent(self, prefix: str, role: Role, index: int) -> Iterator[LayerScheme]:
        """Gated delta and Mamba layers. out_proj also counts the weights of in_proj, whose name varies."""
        text = self.text
        width = text.number("linear_num_value_heads", "mamba_num_heads") * text.number(
            "linear_value_head_dim", "mamba_head_dim"
        )
        module = "mixer" if self.one_mixer else "linear_attn" if self.config.gdn else "mamba"
        layer = Layer(f"{prefix}.{module}.out_proj", "attention", role, index)
        yield LayerScheme(layer, None, 3 * self.hidden * width, width)

    def _feed_forward(self, prefix: str, role: Role, index: int, *, sparse: bool) -> Iterator[LayerScheme]:
        text = self.text
        usual = "mixer" if self.one_mixer else "ffn" if self.config.deepseek_v4 else "mlp"
        dense = f"{prefix}.{self._spelling(usual, 'feed_forward', 'ffn', 'mlp')}"
        width = text.number("dense_intermediate_size", "intermediate_size_mlp", "intermediate_size", "hidden_dim")
        beside = text.get("enable_moe_block") is True  # Gemma 4 keeps a dense MLP beside the experts
        if beside or not sparse:
            yield from self._mlp(dense, "dense", role, index, width, self.hidden)
        if not sparse:
            return
        module = self._spelling("", "block_sparse_moe", "moe")
        parent = f"{prefix}.{module}" if module else prefix if beside else dense
        width = text.number(
            "moe_intermediate_size", "expert_intermediate_size", "expert_hidden_dim", "intermediate_size"
        )
        inputs = text.number("moe_latent_size", "routed_expert_hidden_size") or self.hidden
        yield from self._mlp(f"{parent}.experts.0", "experts", role, index, width, inputs * self.config.experts)
        shared = text.number(
            "shared_expert_intermediate_size", "moe_shared_expert_intermediate_size", "shared_intermediate_size"
        ) or width * (text.number("n_shared_experts", "num_shared_experts") or self.config.model_type == "llama4")
        if shared:
            usual = "shared_expert" if "shared_expert_intermediate_size" in text else "shared_experts"
            name = self._spelling(usual, "shared_experts", "shared_expert")
            yield from self._mlp(f"{parent}.{name}", "dense", role, index, shared, self.hidden)

    def _mlp(
        self, module: str, component: Component, role: Role, index: int, width: int, inputs: int
    ) -> Iterator[LayerScheme]:
        words = self.expert_words if component == "experts" else self.words - self.expert_words
        names = _NUMBERED_MLP if "w2" in words else _MLP[1:] if self.one_mixer else _MLP
        for name in names:
            layer = Layer(f"{module}.{name}", component, role, index)
            yield LayerScheme(layer, None, width * inputs, width if name == names[-1] else 0)
