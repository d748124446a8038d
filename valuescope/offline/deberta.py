"""Import this before loading a DeBERTa.

torch 2.16 has no `torch.jit.script`, with which transformers 5.17 marks DeBERTa's helpers. Later transformers do
without it, but Faust's limit on click keeps them out. The helpers are plain Python and need no compiling.
"""

import torch

vars(torch.jit).setdefault("script", lambda function: function)
