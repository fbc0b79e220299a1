"""A forecast replaces the uses of a variable in a module's text, and nothing else."""

from random import Random

from groundplan.adapters.files.modules.references import replace_variables, without_variables

# In each, `@` stands for a use of the variable. Whatever is spelled out must stay.
PIECES = [
    "a = @",
    "a = [@, @.id, @[0], var.ids, var.id_2, var.id-x]",
    'a = "${@} var.id $${var.id} \\"${lower("${@}")}"',
    'a = "%{ if @ != "" }var.id%{ endif } %%{ var.id }"',
    "a = <<-TEXT\n  var.id ${@}\n  } $${var.id}\n  TEXT",
    "# var.id }",
    '// "var.id',
    "/* var.id\n { */",
    "a = local.var.id",
    "nested {\n  a = { for each in @ : each => @ }\n}",
]
DECLARATION = 'variable "id" {\n  description = "} {"\n  validation {\n    condition = var.id != ""\n  }\n}'


def test_any_mix_of_code_text_and_comments():
    random = Random(1)
    for _ in range(300):
        newline = random.choice(["\n", "\r\n"])
        blocks = ["locals {\n" + "\n".join(random.choices(PIECES, k=4)) + "\n}" for _ in range(3)]
        blocks.insert(random.randrange(4), "DECLARATION")
        text = "\n".join([*blocks, 'variable "ids" {}', ""]).replace("\n", newline)
        written = text.replace("@", "var.id").replace("DECLARATION", DECLARATION.replace("\n", newline))

        changed = replace_variables(without_variables(written, {"id"}), {"id": "module.m.value"})

        assert changed == text.replace("@", "module.m.value").replace(
            "DECLARATION", "\n" * DECLARATION.count("\n")
        )
