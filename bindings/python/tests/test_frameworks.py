"""What is particular to PyTorch, CuPy and JAX."""

import numpy as np
import pytest

import tensormath as tm

pytestmark = pytest.mark.gpu


def test_torch_types(torch):
    x = torch.arange(6, device="cuda", dtype=torch.bfloat16)
    assert tm.sum(x).dtype == torch.bfloat16 and tm.sum(x) == 15
    assert tm.sum(x, dtype=torch.float64).dtype == torch.float64
    assert tm.mean(x, weights=x.half()).dtype == torch.float32
    assert tm.sum(torch.nn.Parameter(x, requires_grad=False), where=x > 3) == 9


def test_torch_refusals(torch):
    x = torch.ones(4, device="cuda")
    complex_x = torch.complex(x, x)
    for kind, message, call in [
        (ValueError, "x requires a gradient", lambda: tm.sum(x.clone().requires_grad_())),
        (ValueError, "out requires a gradient", lambda: tm.sum(x, out=x.sum().requires_grad_())),
        (ValueError, "lazy conjugate", lambda: tm.sum(complex_x.conj())),
        (ValueError, "lazy negation", lambda: tm.sum(complex_x.conj().imag)),
        (ValueError, "z is on the host, but x is on GPU 0", lambda: tm.dot(x, x.cpu())),
        (ValueError, "out is on the host", lambda: tm.sum(x, out=np.zeros(()))),
        (TypeError, "cannot be shared", lambda: tm.sum(x.to_sparse())),
        (TypeError, "cannot be shared", lambda: tm.sum(x.to("meta"))),
        (TypeError, "element type", lambda: tm.sum(x.to(torch.float8_e5m2))),
        (MemoryError, "out of memory", lambda: tm.broadcast_to(x, (2**40, 4))),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_autograd_hears_of_a_write(torch):
    factor, saved = torch.ones((), device="cuda", requires_grad=True), torch.ones((), device="cuda")
    product = factor * saved
    tm.sum(torch.ones(3, device="cuda"), out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with torch.inference_mode():
        assert tm.sum(saved, out=torch.zeros((), device="cuda")) == 3


def test_results_go_back_to_the_frameworks_pools(torch, cupy):
    for x, in_use in [
        (torch.ones(9, device="cuda"), torch.cuda.memory_allocated),
        (cupy.ones(9), cupy.get_default_memory_pool().used_bytes),
    ]:
        before = in_use()
        result = tm.sum(x)
        assert in_use() > before
        del result
        assert in_use() == before


def test_frameworks_do_not_mix_on_a_gpu(torch, cupy):
    with pytest.raises(TypeError, match="one framework"):
        tm.dot(torch.ones(3, device="cuda"), cupy.ones(3, "float32"))


def test_cupy_managed_memory(cupy):
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        x = cupy.arange(5.0)
    assert tm.dot(x, cupy.ones(5)) == 10


def test_accumulation_is_chosen_for_a_block(cupy):
    x = cupy.full(1 << 20, 2.0**-30, "float32")
    x[::3] = 1
    exact = x.sum(dtype="float64")
    with tm.accumulation("fast"):
        assert tm.sum(x, dtype=float) != exact  # in float32, 1 swallows its neighbours
    assert tm.sum(x, dtype=float) == exact


def test_jax_results_are_32_bit_unless_it_allows_more(jax):
    with jax.enable_x64(False):
        x = jax.numpy.arange(5, dtype="uint8")
        summary = tm.summarize(x)
        assert [field.dtype.name for field in summary[:5]] == ["int32", "uint32", "uint8", "uint8", "float32"]
        assert [field.item() for field in summary[:6]] == [5, 10, 0, 4, 2, 2]
        assert tm.sum(x, dtype=jax.numpy.bfloat16).dtype == jax.numpy.bfloat16


def test_jax_arrays_stay_immutable(jax):
    x = jax.numpy.ones(3)
    first, second = tm.sum(x), tm.sum(2 * x)
    assert (first, second, jax.numpy.zeros(())) == (3, 6, 0)
    with pytest.raises(ValueError, match="read-only"):
        tm.sum(x, out=first)
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(tm.sum)(x)


def test_jax_waits_for_a_slow_producer_and_may_then_donate(jax):
    matrix = jax.numpy.full((4096, 4096), 1 / 4096, "float32")
    slowly = jax.jit(lambda a, k: k * jax.lax.fori_loop(0, 100, lambda _, b: b @ a, a))
    erase = jax.jit(lambda a: a * 0, donate_argnums=0)
    for k in (1, 2, 3):
        x = slowly(matrix, k)
        total = tm.sum(x)
        erase(x)
        assert total + 0 == 4096 * k
