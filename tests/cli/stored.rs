//! Run folders that an earlier version wrote.

use super::*;

const NAMES: [&str; 5] = ["about_axis", "curved_2d", "inverse", "layers_hard", "windows_1d"];

#[test]
fn runs_of_format_1_predict_what_they_did_and_their_summaries_load() {
    let desk = Desk::new();
    for name in NAMES {
        let run = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format1").join(name);
        let stored = std::fs::read_to_string(run.with_extension("csv")).unwrap();
        let points: Vec<&str> = stored.lines().map(|line| line.rsplit_once(',').unwrap().0).collect();
        desk.write("points.csv", points.join("\n"));
        let output = desk.command("predict --points points.csv").arg(&run).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        let expected = last_column(&stored);
        // The features' weights are large and cancel, so another processor's rounding shows from the eighth digit.
        let tolerance = 1e-6 * pinnwave::norms::peak(&expected);
        assert_close(&last_column(&String::from_utf8(output.stdout).unwrap()), &expected, tolerance);

        let summary = pinnwave::archive::saved_summary(&run).unwrap().unwrap();
        assert!(summary.format == 1 && !summary.verdict.is_empty() && !summary.unreliable, "{name}");
    }
}
