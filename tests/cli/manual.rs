use super::*;

fn files(folder: &str, extension: &str) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

#[test]
fn every_shipped_config_passes_check() {
    let desk = Desk::new();
    for path in [
        "configs",
        "configs/paper",
        "configs/fair",
        "configs/examples",
        "configs/itrusst",
        "benches/cases",
        "benches/cases/large",
    ]
    .iter()
    .flat_map(|folder| files(folder, "toml"))
    {
        let output = desk.command("check").arg(&path).output().unwrap();
        assert!(String::from_utf8(output.stdout).unwrap().contains("Plan"), "{path:?}");
    }
}

/// A block without a `[domain]` is a method, and is added to a problem.
#[test]
fn every_config_in_the_manual_passes_check() {
    let (desk, mut blocks) = (Desk::new(), 0);
    ["hidden_layer", "photoacoustic"].iter().for_each(|example| drop(desk.stdout(&format!("init {example}"))));
    for page in [files(".", "md"), files("docs", "md")].concat() {
        for block in std::fs::read_to_string(&page)
            .unwrap()
            .split("```toml\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
        {
            desk.write(
                "block.toml",
                if block.contains("[domain]") { block.to_owned() } else { format!("{block}\n{STRING}") },
            );
            assert!(desk.stdout("check block.toml").contains("Plan"), "{page:?}");
            blocks += 1;
        }
    }
    assert!(blocks >= 3);
}
