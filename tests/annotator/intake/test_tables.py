import pytest

from annotator.errors import FivefoldError
from annotator.intake import tables
from annotator.intake.tables import LabelTable, read_label_table

CLEAN = LabelTable(["sunny", "foggy"], ["a/1.jpg", "2.jpg"], [[0.25, 1], [None, 0]], [None, None])


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "labels.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_label_table(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "file,sunny,foggy\na/1.jpg,0.25,1\n2.jpg,,0\n",
        "\ufefffile,sunny,foggy\r\na/1.jpg,0.25,1\r\n2.jpg,,0",
        "file;sunny;foggy\na/1.jpg;0,25;1\n2.jpg;;0\n",
        "file\tsunny\tfoggy\na/1.jpg\t0,25\t1\n2.jpg\t\t0\n",
        'file, sunny, foggy\na/1.jpg , "0,25", 1\n2.jpg, , 0\n',
        " FILE ,sunny,foggy\na\\1.jpg,25%,Yes\n./2.jpg,,no\n",
        "file,sunny,foggy\na/1.jpg,2.5E-01,TRUE\n2.jpg,,FALSE\n",
        "Weather, by hand\n\nfile;sunny;foggy;;\n\na/1.jpg;,25;1;;\n;;;;\n2.jpg;;0\n\n",
        ",file,sunny,foggy\n0,a/1.jpg,0.25,1\n1,2.jpg,,0\n",
        "file,sunny,foggy\na/1.jpg,0.25,1\nfile,sunny,foggy\n2.jpg,,0\n2.jpg,,0\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(read, content):
    assert read(content) == CLEAN


def test_the_columns_of_an_export_are_no_attributes_and_model_rows_are_no_truth(read):
    table = read(
        "file,'=x,'=x_strength,'=x_variance,other,raters,source,split,group\n"
        "1.jpg,1,0.8,0.01,0,5,crowd,train,'-3\n"
        "2.jpg,1,,,0,,model,train,\n"
    )
    assert table == LabelTable(["=x"], ["1.jpg"], [[1]], ["-3"])


@pytest.mark.parametrize("cell", ["NaN", "inf", "-0.1", "1.01", "1e999", "0_1", "maybe", "#REF!"])
def test_a_cell_that_is_no_strength_is_refused(read, cell):
    with pytest.raises(FivefoldError) as refusal:
        read(f"file,sunny\n1.jpg,{cell}\n")
    assert str(refusal.value).startswith('labels.csv, row 2: "sunny" is ')
    assert cell in str(refusal.value)


def test_an_error_numbers_rows_as_a_spreadsheet_does_and_counts_those_it_does_not_show(read):
    bad = "".join(f"{n}.jpg,7,\n" for n in range(8))
    with pytest.raises(FivefoldError) as refusal:
        read(f'Title\n\nfile,sunny,group\nx.jpg,1,"two\nlines"\n\n{bad}')
    assert str(refusal.value).splitlines() == [
        *(
            f'labels.csv, row {n}: "sunny" is 7, but strengths run from 0 to 1.'
            for n in range(6, 11)
        ),
        "And 3 more bad rows.",
        "If this file uses another scale, convert it first. Nothing was imported.",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", 'no header with a "file" column'),
        ("name,sunny\n1.jpg,1\n", 'no header with a "file" column'),
        ("file,group\n1.jpg,a\n", "row 1: no column is an attribute"),
        ("file,sunny,Sunny\n1.jpg,1,0\n", "2 columns are called"),
        ("file,sunny,\n1.jpg,0,5\n", "row 2: it has more cells"),
        ("file,sunny,group\n1.jpg,1,a\0\n", '"group" holds a control character'),
        ("file,sunny\n,1\n", 'row 2: "file" is empty'),
        ("file,sunny\n1.jpg,1\n1.jpg,0\n", 'row 3: "1.jpg" has other values in row 2'),
        ('file,sunny,group\n1.jpg,1,"a\n2.jpg,1,b\n', "row 2: it cannot be split"),
        ("file,sunny\ncafé.jpg,1\n".encode("cp1252"), "not UTF-8"),
        ("file,sunny\n1.jpg,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(
        FivefoldError, match=r"(?s)^labels\.csv.* Nothing was imported\.$"
    ) as refusal:
        read(content)
    assert cause in str(refusal.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FivefoldError, match=r"absent\.csv: it cannot be read"):
        read_label_table(tmp_path / "absent.csv")


def test_too_many_rows_are_refused_before_any_is_checked(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    assert read("file,sunny\n1.jpg,1\n\n2.jpg,1\n").files == ["1.jpg", "2.jpg"]
    with pytest.raises(FivefoldError, match="2 rows at most"):
        read("file,sunny\n1.jpg,bad\n2.jpg,1\n3.jpg,1\n")
