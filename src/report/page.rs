//! The self-contained report of a run or a sweep.

use base64::prelude::*;
use html_escape::encode_safe as escaped;

use super::pictures::Picture;
use super::table::{self, Cells, Run, Spread};
use crate::run::Summary;
use crate::solve::StageSummary;

pub const FILE: &str = "report.html";

const STYLE: &str = "body{font:16px/1.5 system-ui,sans-serif;color:#222;max-width:76rem;margin:2rem auto;padding:0 1rem}\
h1{overflow-wrap:anywhere}h2{margin-top:2rem}img{max-width:100%}div,pre{overflow-x:auto}pre{background:#f5f5f5;padding:1rem}\
table{border-collapse:collapse;font-variant-numeric:tabular-nums}th,td{text-align:left;padding:.2rem 1.4rem .2rem 0}\
th{border-bottom:1px solid #999}tr:nth-child(odd) td{background:#f5f5f5}";

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escaped(text))
}

fn grid(rows: &Cells) -> String {
    let row = |(index, row): (usize, &Vec<String>)| {
        format!(
            "<tr>{}</tr>\n",
            row.iter().map(|cell| element(if index == 0 { "th" } else { "td" }, cell)).collect::<String>()
        )
    };
    format!("<div><table>\n{}</table></div>", rows.iter().enumerate().map(row).collect::<String>())
}

fn figure(Picture { title, png, .. }: &Picture) -> String {
    let source = BASE64_STANDARD.encode(png);
    format!(r#"{}<img alt="{}" src="data:image/png;base64,{source}">"#, element("h2", title), escaped(title))
}

fn page(title: &str, parts: &[String]) -> String {
    let head = r#"<meta charset="utf-8"><meta name="viewport" content="width=device-width">"#;
    let (name, heading, body) = (element("title", title), element("h1", title), parts.join("\n"));
    format!(
        "<!doctype html>\n<html lang=\"en\"><head>{head}{name}<style>{STYLE}</style></head>\n<body>{heading}\n{body}\n</body></html>\n"
    )
}

pub fn of_run(summary: &Summary, pictures: &[Picture], config: &str) -> String {
    let Summary { score, initial, boundary, .. } = summary;
    let figures = [
        table::error(Some(score.l2_relative), score.l2_bound),
        format!("{:.2e}", score.mean_residual),
        format!("{initial}, {boundary}"),
        summary.parameters.to_string(),
        format!("{}, {}", summary.adapter.as_deref().unwrap_or("CPU"), summary.precision),
        summary.seed.to_string(),
        format!("{:.1}", summary.train_seconds),
    ];
    let header = ["L2", "MRE", "initial, boundary", "parameters", "device", "seed", "seconds"];
    let stage = |StageSummary { optimizer, steps, seconds, stop, loss }: &StageSummary| {
        [optimizer.to_string(), steps.to_string(), format!("{seconds:.1}"), format!("{loss:.2e}"), stop.to_string()]
    };
    let notes = summary.notes.iter().map(|note| format!("Note: {note}."));
    let mut parts: Vec<String> = summary.verdict.iter().cloned().chain(notes).map(|line| element("p", &line)).collect();
    parts.push(grid(&table::cells(header, [figures].into_iter())));
    parts.extend(pictures.iter().map(figure));
    parts.push(element("h2", "Stages"));
    parts
        .push(grid(&table::cells(["optimizer", "steps", "seconds", "loss", "stop"], summary.stages.iter().map(stage))));
    parts.extend([element("h2", "Resolved config"), element("pre", config)]);
    page(&summary.name, &parts)
}

/// `lines` say how the leapfrog solver fared.
pub fn of_solve(name: &str, lines: &[String], pictures: &[Picture], config: &str) -> String {
    let mut parts: Vec<String> = lines.iter().map(|line| element("p", line)).collect();
    parts.extend(pictures.iter().map(figure));
    parts.extend([element("h2", "Config"), element("pre", config)]);
    page(name, &parts)
}

pub fn of_sweep(runs: &[Run], spreads: &[Spread], picture: &Picture) -> String {
    let mut parts =
        vec![grid(&table::of_spreads(spreads)), figure(picture), element("h2", "Runs"), grid(&table::of_runs(runs))];
    let failures = runs
        .iter()
        .zip(1..)
        .filter_map(|(run, number)| Some(format!("Run {number} failed: {}", run.failure.as_ref()?)));
    parts.extend(failures.map(|line| element("p", &line)));
    page(&format!("A sweep of {} runs", runs.len()), &parts)
}
