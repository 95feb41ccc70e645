import subprocess
import sys

import pytest

from errscope import InputError
from errscope.distributions.files import read_joint
from errscope.tables.options import ReadOptions

GRADES = {
    "long": "x,y,p\n1,-1,.2\n2,-1,.2\n3,-1,.15\n1,1,.1\n2,1,.3\n3,1,.05\n",
    "long counts": "Count,Y,X\n4,-1,1\n4,-1,2\n3,-1,3\n2,1,1\n6,1,2\n1,1,3\n",
    "long with remarks": "x,y,p,note\n1,-1,4,a\n2,-1,4,\n3,-1,3,\n1,1,2,b\n2,1,6,\n3,1,1,\n",
    "grid": ",1,2,3\n-1,0.2,0.2,0.15\n1,0.1,0.3,0.05\n",
    "named grid": "P(x, y)\tx = 1\tx = 2\tx = 3\ny = −1\t0.2\t0.2\t0.15\ny = +1\t0.1\t0.3\t0.05\n",
    "unquoted corner": "P(x,y),x=1,x=2,x=3\ny=-1,1/5,1/5,3/20\ny=+1,1/10,3/10,1/20\n",
    "decimal commas": "y;1;2;3\n-1;0,2;0,2;0,15\n1;0,1;0,3;0,05\n",
    "turned": "x,-1,1\n1,20%,10%\n2,20%,30%\n3,15%,5%\n",
    "turned and named": "p,y=-1,y=1\n1,4,2\n2,4,6\n3,3,1\n",
}


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "joint.csv").write_text(text, encoding="utf-8")
        return tmp_path / "joint.csv"

    return write


@pytest.mark.parametrize("layout", GRADES)
def test_every_layout_gives_the_same_answer(file, layout):
    answer = read_joint(file(GRADES[layout])).solve()
    assert (answer.error, answer.baseline) == (0.35, 0.45)
    assert {x: int(y) for x, y in answer.classifier.items()} == {"1": -1, "2": 1, "3": -1}


def test_several_columns_make_one_x_and_absent_pairs_are_zero(file):
    answer = read_joint(file("a,b,y,p\n0,0,u,.5\n0,1,v,.3\n0,1,w,.2\n")).solve()
    assert (answer.error, answer.classifier) == (0.2, {"0, 0": "u", "0, 1": "v"})


def test_letter_case_makes_no_new_value_unless_it_is_kept(file):
    path = file("x,y,p\nRain,late,.3\nrain,early,.1\nsun,Late,.15\nsun,early,.45\n")
    answer = read_joint(path).solve()
    assert (answer.error, answer.classifier) == (0.25, {"Rain": "late", "sun": "early"})
    assert read_joint(path, ReadOptions(keep_case=True)).solve().error == 0.15


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,p\n1,a,-.2\n1,b,1.2\n", "x = 1, y = a is -0.2"),
        ("x,y,p\n1,a,.2\n1,b,.7\n", "sum to 0.9"),
        ("x,y,p\n1,a,.5\n1,a,.5\n", "two entries"),
        ("x,y,p\nAb,a,.5\naB,a,.5\n", "two entries.*--keep-case"),
        ("x,y,p\n1,a,.5\n1,b,\n", "fill in"),
        ("x,y\n1,0\n2,1\n", "not a joint table"),
    ],
)
def test_bad_tables_name_their_cause(file, text, cause):
    with pytest.raises(InputError, match=cause):
        read_joint(file(text))


def test_an_exact_answer_loads_no_heavy_library(file):
    code = (
        "import sys; from errscope.distributions.files import read_joint;"
        "read_joint(sys.argv[1]).solve();"
        "assert not {'scipy.stats', 'sklearn', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, file(GRADES["long"])], check=True)
