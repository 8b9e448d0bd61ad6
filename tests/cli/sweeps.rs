use super::*;

const SWEEP: &str =
    "sweep string.toml --vary medium.damping=0,1 --seeds 3 --set auto.tolerance=1e-4 --set reference.tolerance=1e-3";

fn column(csv: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let index = reader.headers().unwrap().iter().position(|title| title == name).unwrap();
    reader.records().map(|row| row.unwrap()[index].to_owned()).collect()
}

#[test]
fn shards_and_jobs_give_the_errors_of_a_plain_sweep() {
    let desk = Desk::new();
    desk.stdout(&format!("{SWEEP} --jobs 1 --out plain"));
    desk.stdout(&format!("{SWEEP} --jobs 3 --out jobs"));
    std::thread::scope(|scope| {
        for shard in 0..3 {
            let desk = &desk;
            scope.spawn(move || desk.stdout(&format!("{SWEEP} --shard {shard}/3 --out shards")));
        }
    });
    assert_eq!(desk.stdout(&format!("{SWEEP} --shard 2/3 --out part")).lines().count(), 3);
    assert!(!desk.has("part/sweep.csv"));
    desk.assert_refuses(
        &format!("{SWEEP} --set seed=1 --resume --out part"),
        "config.0.seed was not set, and is now 1",
    );
    desk.stdout(&format!("{SWEEP} --resume --out part"));
    let errors =
        ["plain", "jobs", "shards", "part"].map(|out| column(&desk.text(&format!("{out}/sweep.csv")), "l2_relative"));
    assert!(errors[0].len() == 6 && errors.iter().all(|found| *found == errors[0]), "{errors:?}");

    let first: Vec<f64> = errors[0][..3].iter().map(|error| error.parse().unwrap()).collect();
    let mean: f64 = column(&desk.text("plain/summary.csv"), "l2_mean")[0].parse().unwrap();
    assert_close(&[3.0 * mean / first.iter().sum::<f64>()], &[1.0], 1e-12);
}

#[test]
#[cfg(unix)]
fn names_stay_text_in_the_page_the_tables_and_the_slurm_script() {
    let desk = Desk::new();
    let names = ["<script>alert(1)", "=1+1", "$(touch${IFS}run)`touch${IFS}run`'\""];
    names.iter().for_each(|name| desk.write(format!("{name}.toml"), STRING));
    let line = format!("sweep {}.toml --vary seed=1 --slurm 2 --out {}", names.join(".toml "), names[2]);
    let script = desk.stdout(&line);
    for task in ["1", "2"] {
        let mut shell = Command::new("sh");
        assert!(
            shell
                .arg(script.trim())
                .env("SLURM_ARRAY_TASK_ID", task)
                .current_dir(desk.0.path())
                .status()
                .unwrap()
                .success()
        );
    }
    for table in ["sweep.csv", "summary.csv"] {
        assert_eq!(column(&desk.text(&format!("{}/{table}", names[2])), "name"), [names[0], "'=1+1", names[2]]);
    }
    for page in ["report.html", "1-<script>alert(1)/report.html"] {
        let page = desk.text(&format!("{}/{page}", names[2]));
        assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    }
    assert!(!desk.has("run"));
}
