"""Times a PyTorch model's training pass on three GPUs, with no GPU and no weights.

Run it with PyTorch and the rooftile package installed: python examples/trace_model.py
"""

import rooftile
import torch
from torch import nn


class VisionTransformer(nn.Module):
    def __init__(self, width: int = 1024, layers: int = 24, patch: int = 16) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, patch, stride=patch)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, width // 64, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(layers)
        )
        self.head = nn.Linear(width, 1000)

    def forward(self, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        tokens = self.patches(images).flatten(2).transpose(1, 2).contiguous()
        for layer in self.layers:
            tokens = layer(tokens)
        return nn.functional.cross_entropy(self.head(tokens.mean(1)), labels)


def main() -> None:
    with torch.device("meta"):
        model = VisionTransformer()
        images = torch.empty(64, 3, 256, 256)
        labels = torch.empty(64, dtype=torch.long)
    graph = rooftile.trace(model, images, labels, backward=True, autocast=torch.bfloat16)
    print(graph)
    for device in ("a100-sxm-80gb", "h100-sxm", "b200-sxm"):
        result = rooftile.replay(graph, device=device, fidelity="analytic")
        print(f"{device}: {len(images) / result.span_us * 1e6:,.0f} images/s")


if __name__ == "__main__":
    main()
