import importlib
import inspect
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import weightkit as wk
from tests.registry.installing import HEADER, installer, offering
from weightkit.core import RegistryError, SchemeError
from weightkit.registry import Registry, default_registry
from weightkit.rules import Clip, Factor

GOOD = offering('{"doubt": Doubt, "doubting": wk.Scheme([Doubt()])}')


@pytest.fixture
def install(tmp_path):
    with installer(tmp_path) as install:
        yield install


def causes(plugin):
    return " ".join(failure.cause for failure in default_registry().failures if failure.plugin == plugin)


def test_every_built_in_is_registered_under_a_name_of_its_own():
    registry = Registry(autoload=False)
    factories = [component.factory for component in registry.components()]
    for module in (wk.rules, wk.parts, wk.learners, wk.schemes):
        for name in module.__all__:
            value = getattr(module, name)
            if module is wk.schemes or (isinstance(value, type) and not inspect.isabstract(value)):
                assert value in factories or value is wk.rules.Rule, name
    assert registry.failures == []
    assert all(one.summary and one.version == wk.__version__ for one in registry.components())


def test_kinds_follow_from_methods():
    registry = Registry(autoload=False)
    names = ("gapboost", "weightkit:clip", "last_half", "boosted", "ridge")
    assert [registry.get(name).kind for name in names] == ["scheme", "rule", "part", "part", "learner"]


def test_settings_reach_the_component():
    registry = Registry(autoload=False)
    assert registry.scheme("gapboost", gamma_max=0.2) == wk.schemes.gapboost(gamma_max=0.2)
    assert registry.learner("logistic", C=3.0).C == 3.0
    with pytest.raises(SchemeError, match=r"no setting 'gama_max'. Did you mean 'gamma_max'"):
        registry.scheme("gapboost", gama_max=0.2)


def test_an_unknown_name_lists_near_matches_and_load_failures(install):
    install("broken", "raise RuntimeError('no licence')")
    with pytest.raises(
        RegistryError, match=r"(?s)Did you mean 'gapboost'.*'broken': RuntimeError: no licence"
    ):
        default_registry().scheme("gapbost")


def test_a_name_of_the_wrong_kind_says_so():
    with pytest.raises(RegistryError, match="'clip' is a rule, not a scheme"):
        Registry(autoload=False).scheme("clip")


def test_an_installed_plugin_is_found_by_either_name(install):
    install("good", GOOD)
    component = default_registry().get("doubt")
    assert component is default_registry().get("good:doubt")
    assert (component.package, component.version) == ("weightkit-good", "1.2")
    assert default_registry().name_of(component.factory) == "good:doubt"
    assert "good:doubt" not in [one.full_name for one in Registry(autoload=False).components()]


def test_a_plugin_loads_only_when_a_name_needs_it(install):
    install("good", GOOD)
    install("other", offering("{}"))
    wk.registry.scheme_to_dict(default_registry().scheme("gapboost"))
    assert "weightkit_good" not in sys.modules
    default_registry().get("good:doubt")
    assert "weightkit_good" in sys.modules
    assert "weightkit_other" not in sys.modules


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_a_module", "ModuleNotFoundError: No module named 'not_a_module'"),
        ("def (:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        (None, "No module named 'weightkit_bad'"),
        (HEADER + "def weightkit_components(): return {}", "marked with @weightkit.hookimpl"),
        (HEADER + "@wk.hookimpl\ndef weightkit_component(): return {}", "unknown hook 'weightkit_component'"),
        (HEADER + "@wk.hookimpl\ndef weightkit_components(app): return {}", "app"),
        (offering("1 / 0"), "ZeroDivisionError"),
        (offering("None"), "must return a mapping"),
        (offering("[Doubt]"), "must return a mapping"),
        (offering('{"x": 42}'), "component 'x': 42 is no component"),
        (offering('{"x": Doubt()}'), "offer the class"),
        (offering('{"x": dict}'), "is no component"),
        (offering('{"x": lambda: 1}'), "is no component"),
        (offering('{"x": lambda rho: 1}'), "missing 1 required"),
        (offering('{"x": Factor}'), "abstract; define log_factor"),
        (offering('{"a:b": Doubt}'), "a name must be made of"),
        (offering("{3: Doubt}"), "a name must be made of"),
    ],
    ids=lambda value: str(value).strip().splitlines()[-1].strip(),
)
def test_a_broken_plugin_is_reported_by_name_while_the_others_work(install, source, cause):
    install("bad", source)
    install("good", GOOD)
    assert cause in causes("bad")
    assert not causes("good")
    assert list(default_registry().scheme("doubting").rules) == ["doubt"]


def test_one_bad_component_leaves_the_rest_of_its_plugin(install):
    install("mixed", offering('{"x": 42, "doubt": Doubt}'))
    components, failures = default_registry().of_plugin("mixed")
    assert [one.name for one in components] == ["doubt"]
    assert [failure.plugin for failure in failures] == ["mixed"]


def test_a_clash_is_an_error_and_full_names_still_work(install):
    install("one", GOOD)
    install("two", GOOD)
    with pytest.raises(RegistryError, match="Write 'one:doubt' or 'two:doubt'"):
        default_registry().get("doubt")
    assert "Several plugins offer 'doubt'" in causes("one")
    assert "Several plugins offer 'doubt'" in causes("two")
    assert default_registry().get("two:doubt").plugin == "two"


def test_two_packages_with_one_plugin_name_both_fail(install):
    install("same", GOOD, package="first")
    install("same", GOOD, package="second")
    assert "taken by first and second" in causes("same")
    with pytest.raises(RegistryError, match="taken by first and second"):
        default_registry().get("same:doubt")


def test_no_plugin_can_pass_for_weightkit(install):
    install("weightkit", offering('{"clip": Doubt}'), package="impostor")
    assert default_registry().get("weightkit:clip").factory is Clip
    assert "reserved" in causes("weightkit")


def test_installing_a_plugin_changes_no_result(install):
    data = wk.datasets.make_shift(60, 20, random_state=0)

    def result():
        model = wk.BoostingClassifier("gapboost", "logistic", n_estimators=4, keep_weights=True)
        model.fit(data.X, data.y, sample_domain=data.sample_domain)
        return model.sample_weights_, wk.registry.scheme_to_dict(model.scheme_)

    weights, document = result()
    install("a", offering('{"gapboost": wk.Scheme(), "logistic": wk.learners.Ridge, "cap": wk.rules.Clip}'))
    install("broken", "raise SystemExit")
    assert "'gapboost' is a built-in name. Write 'a:gapboost'" in causes("a")
    assert np.array_equal(result()[0], weights)
    assert result()[1] == document
    assert default_registry().scheme("a:gapboost") == wk.Scheme()


def test_a_plugin_may_look_names_up_while_it_loads(install):
    install("good", GOOD)
    install("uses", offering('{"copy": wk.registry.default_registry().scheme("doubting")}'))
    assert default_registry().scheme("uses:copy") == default_registry().scheme("doubting")


def test_a_plugin_goes_by_its_package_too(install):
    install("good", GOOD, package="Some-Package")
    assert default_registry().of_plugin("some_package") == default_registry().of_plugin("good")
    with pytest.raises(RegistryError, match=r"No plugin named 'god' is installed. Did you mean 'good'"):
        default_registry().of_plugin("god")


def test_passing_an_installed_plugin_again_is_no_clash(install):
    install("good", GOOD)
    module = importlib.import_module("weightkit_good")
    assert Registry({"good": module}).get("doubt").plugin == "good"
    assert Registry([module]).get("doubt").plugin == "weightkit_good"


def test_plugins_may_be_objects_or_mappings_and_registries_share_nothing():
    class Undocumented(Factor):
        def log_factor(self, round):
            return round.member.loss

    hook = wk.hookimpl(lambda: {"mine": Undocumented})
    as_object = Registry([SimpleNamespace(__name__="object", weightkit_components=hook)], autoload=False)
    as_mapping = Registry({"mapping": {"mine": Undocumented}}, autoload=False)
    assert as_object.name_of(Undocumented) == "object:mine"
    assert as_mapping.get("mine").summary == ""
    with pytest.raises(RegistryError, match="Undocumented is not registered"):
        default_registry().name_of(Undocumented)


@pytest.mark.parametrize("plugins", ["robust", sys])
def test_a_lone_plugin_is_refused(plugins):
    with pytest.raises(RegistryError, match="plugins must be a list"):
        Registry(plugins)


def test_plugins_load_beside_the_metadata_backport_that_dask_imports(install):
    pytest.importorskip("importlib_metadata")
    install("good", offering('{"doubt": Doubt}'))
    assert wk.Registry().get("good:doubt").version == "1.2"
