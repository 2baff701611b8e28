from importlib import import_module

from numba.core.registry import CPUDispatcher

from tests.test_layout import FILES, home, imports


def test_each_kernel_that_the_package_calls_was_compared_with_a_twin(compared_kernels):
    names = {
        name
        for module in FILES
        if not module.startswith("fastmemo.kernels")
        for name in imports(module)
        if name.startswith("fastmemo.kernels")
    }
    assert not names & set(FILES), "import kernels by name, so that they can be counted"
    found = {name: getattr(import_module(home(name)), name.rpartition(".")[2]) for name in names}
    kernels = {name for name in names if isinstance(found[name], CPUDispatcher)}
    assert kernels
    assert sorted(name for name in kernels if found[name] not in compared_kernels) == []
