//! Mutated inputs for each parser, none of which may panic. With `PINNWAVE_FUZZ_SECONDS` set, each test goes on for
//! that long, and also fails on an input that takes over ten seconds.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::config::points::{Measured, Wanted, sensor_positions};
use crate::config::units::{Unit, split_quantity};
use crate::config::{Config, Override, examples};
use crate::device::DeviceChoice;
use crate::files::array::unpack;
use crate::files::tests::{npy, npy_of, npz};
use crate::formula::{Formula, Names, parse};
use crate::run::Experiment;
use crate::sampling::Random;

const PIECES: &[&str] = &[
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "\"",
    "^",
    "-",
    "*",
    "/",
    "<",
    "=",
    ",",
    ";",
    ".",
    "\t",
    "\n",
    " ",
    "0",
    "9",
    "e",
    "1e308",
    "1e-320",
    "99999999999",
    "nan",
    "inf",
    "µ",
    "−",
    "³",
    "\0",
    "x",
    "t",
    "sqrt(",
    "min(",
    "unknown",
    "guess",
    "true",
    "# ",
    "_",
    "\r",
];

/// One to three cuts, insertions and repeats, with pieces of any seed.
fn mutate(seeds: &[&str], random: &mut Random) -> String {
    let characters = |random: &mut Random| seeds.choose(random).unwrap().chars().collect::<Vec<char>>();
    let span = |length: usize, random: &mut Random| {
        let start = random.random_range(0..=length);
        start..length.min(start + (1 << random.random_range(0..6)) / 2)
    };
    let mut text = characters(random);
    for _ in 0..random.random_range(1..4) {
        let (place, other) = (span(text.len(), random), characters(random));
        let piece = match random.random_range(0..8) {
            0 => Vec::new(),
            1 => text[place.clone()].repeat(1 << random.random_range(1..9)),
            2 | 3 => other[span(other.len(), random)].to_vec(),
            _ => PIECES.choose(random).unwrap().chars().collect(),
        };
        text.splice(place, piece);
    }
    text.into_iter().collect()
}

/// `accepts` says whether it took an input; a fuzzer that only ever made valid or invalid ones would show little.
fn fuzz(seeds: &[&str], rounds: usize, accepts: impl Fn(&str) -> bool + Sync) {
    let seconds: Option<u64> = std::env::var("PINNWAVE_FUZZ_SECONDS").ok().map(|text| text.parse().unwrap());
    let (mut random, started, mut counts) = (Random::seed_from_u64(seconds.unwrap_or(0)), Instant::now(), [0; 2]);
    crate::cli::thread_pool(1).build().unwrap().install(|| {
        while seconds.map_or(counts[0] + counts[1] < rounds, |seconds| started.elapsed().as_secs() < seconds) {
            let (text, begun) = (mutate(seeds, &mut random), Instant::now());
            let taken = catch_unwind(AssertUnwindSafe(|| accepts(&text))).unwrap_or_else(|_| panic!("on {text:?}"));
            assert!(seconds.is_none() || begun.elapsed().as_secs() < 10, "slow on {text:?}");
            counts[usize::from(taken)] += 1;
        }
    });
    println!("{} refused, {} accepted", counts[0], counts[1]);
    assert!(counts[0] > 0 && counts[1] > 0);
}

#[test]
fn formulas() {
    let names = Names::from([("x".into(), Formula::variable(0)), ("t".into(), Formula::variable(3))]);
    let seeds =
        ["-x^2 + 2**3^t/1e-6", "(0 < x <= 1)*sin(pi*x)", "max(abs(x - t), j0(x), .5)", "exp(-((t - 4e-6)/1e-6)^2)"];
    fuzz(&seeds, 20_000, |text| {
        parse(text, &names).map(|formula| formula.derivative(0).value([0.3, 0.0, 0.0, 0.7])).is_ok()
    });
}

#[test]
fn units() {
    let seeds = ["1500 m/s", "-1.85 g/cm³", "343 m s^-1", "4 1/ms", "0.5 dB/cm", "2e3 µs", "2 N/m**2", "3e6 rad/s"];
    fuzz(&seeds, 20_000, |text| {
        split_quantity(text).and_then(|(number, unit)| Some(Unit::parse(unit)?.to_si(number))).is_some()
    });
}

#[test]
fn tables() {
    let frame = crate::testing::problem(&[]).frame;
    let seeds = [
        "x,t,u\n0.5,0.25,-3\n1,0,1e3\n",
        "Run 7\n\nU [kPa];T (ms);name;x\n1,250;500;\"a;b\";0,5\n;;\n",
        "# x\tt\tu\n0\t1\t−2,5\n",
        "name,x_m,Time (sec),p\n,m,s,kPa\n# a note\na,1,0,2\n",
        "# x [m]  t  u\n 0.5  0.25 -3\n",
        "5e-01 2.5e-01 -3e+00\n",
    ];
    fuzz(&seeds, 20_000, |text| {
        let table = Wanted { axes: &frame.axes, measured: Measured::ColumnU, field: None }.of_text(text);
        table.inspect(|table| assert_eq!(table.points.len(), table.values.len())).is_ok()
    });
}

#[test]
fn signals() {
    let frame = crate::testing::problem(&[]).frame;
    fuzz(&["x-axis,1\nsecond,Volt\n0,1\n1,2\n", "Time;A\n(us);(mV)\n0,5;1\n"], 3000, |text| {
        let table = Wanted { axes: &frame.axes[1..], measured: Measured::Signal, field: None }.of_text(text);
        table.inspect(|table| assert_eq!(table.points.len() * table.measured.len(), table.values.len())).is_ok()
    });
}

/// A table with a column for each sensor, and after a form feed the table of their positions.
#[test]
fn traces() {
    let frame = crate::testing::problem(&[]).frame;
    let seeds = ["time,s1,s2 [kPa]\n0,1,2\n2,3,4\n\x0cname,x\ns2,1\ns1,0\n", "t;a\nms;Pa\n0,5;1\n\x0cx\n0,5\n"];
    fuzz(&seeds, 3000, |text| {
        let (traces, sensors) = text.split_once('\x0c').unwrap_or_default();
        let wanted = Wanted { axes: &frame.axes[1..], measured: Measured::EachSensor, field: None };
        let (Ok(traces), Ok(sensors)) = (wanted.of_text(traces), Wanted::points(frame.space()).of_text(sensors)) else {
            return false;
        };
        let positions = sensor_positions(&traces.measured, &sensors);
        positions.inspect(|positions| assert_eq!(positions.len() * traces.points.len(), traces.values.len())).is_ok()
    });
}

/// Each character stands for a byte.
#[test]
fn arrays() {
    let frame = crate::testing::problem(&[]).frame;
    let list = || npy_of("(2,)", &[0.5, 1.0]);
    let files =
        [npy(">i2", "(1, 2)", &[0, 1, 0, 0]), npy("<f2", "(1, 3)", &[0; 6]), npz(&[("x", list()), ("t", list())])];
    let seeds = files.map(|bytes| bytes.into_iter().map(char::from).collect::<String>());
    fuzz(&seeds.each_ref().map(String::as_str), 3000, |text| {
        let arrays = unpack(text.chars().map(|character| character as u8).collect(), 1 << 20);
        arrays.is_ok_and(|arrays| Wanted::points(&frame.axes).of_arrays(&arrays).is_ok())
    });
}

/// The first line is an override, and the rest a problem file, which goes through every check that `train` makes.
#[test]
fn configs() {
    let changes = [
        "stage.0.steps=5",
        "network.hidden=[8, 8]",
        "constraints.initial=hard",
        "medium.region.0={where='x > 0', speed=2}",
    ];
    let without_comments =
        |name| examples::files(name)[0].1.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    let files: Vec<String> = examples::names().map(without_comments).collect();
    let seeds: Vec<String> = files
        .iter()
        .flat_map(|file| changes.iter().chain(&["seed=1"; 4]).map(move |change| format!("{change}\n{file}")))
        .collect();
    fuzz(&seeds.iter().map(String::as_str).collect::<Vec<_>>(), 300, |text| {
        let (change, file) = text.split_once('\n').unwrap_or_default();
        let config =
            change.parse::<Override>().ok().and_then(|change| Config::parse("fuzz", "fuzz", file, &[change]).ok());
        config.is_some_and(|mut config| {
            config.settings.folder = concat!(env!("CARGO_MANIFEST_DIR"), "/configs/examples").into();
            Experiment::prepare(config, DeviceChoice::Cpu).is_ok()
        })
    });
}
