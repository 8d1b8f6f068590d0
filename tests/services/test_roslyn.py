"""roslyn-agent and the real compiler. These need a .NET SDK, on PATH or at DOTNET_ROOT."""

import pytest

pytestmark = pytest.mark.service

PROJECT = """
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
    <UseAppHost>false</UseAppHost>
  </PropertyGroup>
  <Target Name="Check" AfterTargets="VSTest">
    <Exec Command="&quot;$(DOTNET_HOST_PATH)&quot; &quot;$(TargetPath)&quot;" />
  </Target>
</Project>
"""
NO_FEEDS = "<configuration><packageSources><clear /></packageSources></configuration>"


def prices(body):
    return (
        f"public static class Prices\n{{\n    public static int Less(int a, int b) => {body};\n}}\n"
    )


def fenced(code, path=None):
    header = f"// file: {path}\n" if path else ""
    return f"Here it is.\n\n```csharp\n{header}{code}\n```\n".replace("\n\n```\n", "\n```\n")


@pytest.fixture
def roslyn(cli, scripted_model):
    run = ("run", "Mend the prices", "--agent", "roslyn-agent", "--format", "json")
    return lambda *arguments: cli(*run, *arguments).json


@pytest.fixture
def shop(write):
    """A project that needs no package, and whose `dotnet test` fails as `Less` adds."""
    write("nuget.config", NO_FEEDS)
    write("Shop/Shop.csproj", PROJECT)
    write("Shop/Program.cs", "return Prices.Less(100, 10) == 90 ? 0 : 1;\n")
    return write("Shop/Prices.cs", prices("a + b"))


def test_it_repairs_a_real_compile_error(cli, scripted_model, project):
    broken = 'public class Auth\n{\n    public List<int> Ids = new() { "one" };\n}\n'
    mended = broken.replace('"one"', "1")
    scripted_model.reply(fenced(broken), fenced(mended))
    run = cli("run", "Write a C# authentication service", "--format", "json").json
    assert run["steps"][0]["agent"] == "team:roslyn-agent"
    assert run["output"] == {
        "summary": "Here it is.",
        "files": {"Auth.cs": mended},
        "written": False,
        "attempts": 2,
    }
    assert "Auth.cs(3,36): error CS1503" in scripted_model.requests[1].prompt
    assert not list(project.rglob("*.cs"))


def test_a_repair_that_gives_one_file_keeps_the_others(roslyn, scripted_model):
    cart = fenced("class Cart { int Total => Prices.Less(2, 1); }", "Cart.cs")
    usage = fenced("new Cart();")
    scripted_model.reply(cart + usage, fenced(prices("a - b"), "Prices.cs"))
    assert list(roslyn()["output"]["files"]) == ["Cart.cs", "Prices.cs"]


def test_a_fragment_does_not_replace_the_program(roslyn, scripted_model, shop):
    scripted_model.reply(fenced("Console.WriteLine(1);"))
    run = roslyn("--allow", "write", "--input", "max_attempts=1")
    assert "unclear where Program.cs belongs" in run["error"]["message"]
    assert "Prices.Less" in shop.with_name("Program.cs").read_text()


def test_a_follow_up_in_a_chat_sees_the_earlier_code(cli, scripted_model):
    scripted_model.reply(fenced("class Cart {}"), fenced("sealed class Cart {}"))
    result = cli("chat", input="Write a C# cart\nnow make it sealed\n")
    assert "sealed class Cart" in result.out
    assert "Cart.cs" in scripted_model.requests[1].messages[-2]["content"]


def test_top_level_statements_and_aspnet_compile(roslyn, scripted_model):
    scripted_model.reply(fenced("Microsoft.AspNetCore.Builder.WebApplication.Create(args).Run();"))
    assert list(roslyn()["output"]["files"]) == ["Program.cs"]


def test_no_code_and_a_path_outside_the_project_are_fed_back(roslyn, scripted_model, tmp_path):
    code = prices("a - b")
    scripted_model.reply("Gladly!", fenced(code, "../Prices.cs"), fenced(code, "src/Prices.cs"))
    assert roslyn("--allow", "write")["output"]["attempts"] == 3
    assert "no fenced block" in scripted_model.requests[1].prompt
    assert "outside the project" in scripted_model.requests[2].prompt
    assert [*tmp_path.rglob("*.cs")] == [tmp_path / "project/src/Prices.cs"]


def test_without_rights_it_compiles_with_the_projects_sources_and_touches_nothing(
    roslyn, scripted_model, shop
):
    scripted_model.reply(fenced("class Cart { int Total => Prices.Less(2, 1); }"))
    assert list(roslyn()["output"]["files"]) == ["Shop/Cart.cs"]
    assert {file.name for file in shop.parent.iterdir()} == {
        "Shop.csproj",
        "Program.cs",
        "Prices.cs",
    }


def test_a_file_keeps_its_line_ends_and_its_byte_order_mark(roslyn, scripted_model, shop):
    shop.write_text(prices("a + b"), encoding="utf-8-sig", newline="\r\n")
    before = shop.read_bytes()
    scripted_model.reply(fenced(prices("a - b")))
    assert roslyn("--allow", "write")["output"]["written"]
    assert shop.read_bytes() == before.replace(b"+", b"-")


def test_code_that_never_compiles_fails_and_is_not_left_in_the_project(
    roslyn, scripted_model, shop
):
    scripted_model.reply(fenced(prices("a - c")) + fenced("class Extra {}"))
    run = roslyn("--allow", "write,exec", "--input", "max_attempts=1")
    assert "error CS0103" in run["error"]["message"]
    assert shop.read_text() == prices("a + b")
    assert not shop.with_name("Extra.cs").exists()


def test_build_fixer_sees_the_projects_test_fail(cli, shop):
    result = cli("run", "--agent", "build-fixer", "--allow", "write,exec", "-i", "max_repairs=0")
    assert result.status == 1
    assert "exited with code 1" in result.err


def test_fix_issue_brings_the_fix_into_a_csharp_project(cli, scripted_model, shop):
    attempts = [fenced(prices(body), "Shop/Prices.cs") for body in ("a - c", "a - b")]
    scripted_model.reply("The sign is wrong.", "1. Subtract.", *attempts, "No change.", "Approve.")
    options = ["--input", "issue=Prices go up", "--allow", "write,exec", "--format", "json"]
    run = cli("workflow", "run", "fix-issue", *options).json
    assert run["status"] == "succeeded", run["error"]
    assert run["steps"][3]["agent"] == "team:roslyn-agent"
    assert "error CS0103" in scripted_model.requests[3].prompt
    assert shop.read_text() == prices("a - b")
    assert run["output"]["build"]["repairs"] == 0
