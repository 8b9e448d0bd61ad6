use super::*;

#[test]
fn check_describes_a_problem_before_it_refuses_it() {
    let desk = Desk::new();
    for (options, refusal, has_plan) in [
        ("--set domain.y=[0,1] --set initial.u=sin(800*x)*sin(800*y) --set medium.damping=1", " s and ", false),
        ("--set reference.cells=[1e12]", "use a coarser grid", true),
    ] {
        let (report, log) = desk.run(&format!("check string.toml {options}"), 2);
        assert!(report.contains("speed 2") && report.contains("wavelengths") && log.contains(refusal), "{report}{log}");
        assert_eq!(report.contains("Plan"), has_plan);
        let json = desk.run(&format!("check string.toml {options} --json"), 2).0;
        let json: serde_json::Value = serde_json::from_str(&json).unwrap();
        assert!(json["periods"].is_f64() && json["refusals"][0].as_str().unwrap().contains(refusal));
    }
}

#[test]
fn check_gives_seconds_and_counts_the_memory_of_the_points() {
    let desk = Desk::new();
    let report = desk.stdout("check string.toml");
    assert!(report.contains("at full growth: ") && report.contains(" s and ") && !report.contains("operations"));
    let many = "--set network.hidden=[8] --set stage=[{optimizer='adam'}] --set sampling.interior=500000";
    let estimate = &desk.json(&format!("check string.toml {many}"))["estimates"][0];
    // Each row has four channels of two inputs and a coefficient.
    assert!(estimate["bytes"].as_f64().unwrap() > 5e5 * 12.0 * 8.0 && estimate["seconds"].as_f64().unwrap() > 0.0);
}
