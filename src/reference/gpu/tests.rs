//! The card against the CPU.

use super::store::Store;
use crate::config::schema::Precision::{self, F32, F64};
use crate::device::{Card, DeviceChoice, adapters};
use crate::error::Result;
use crate::norms::{peak, relative_l2};
use crate::reference::hardware::{Job, Processor, rounding};
use crate::reference::{Hardware, Purpose, Reading, Reference, Solution};
use crate::testing::{DISC, SOLVED, config, field, problem, solved_in_2d};

const OPEN: &str = "boundary.default=absorbing";
const SQUARE: &str = "domain={x=[0, 1], y=[0, 1], t=[0, 1]}";
const CUBE: &str = "domain={x=[0, 1], y=[0, 1], z=[0, 1], t=[0, 0.8]}";
const PULSE: &str = "signal={type='formula', value='exp(-((t - 0.3)/0.1)^2)'}";
/// So many points record their peak, and as many the field.
const POINTS: usize = 300;

fn gpu(precision: Precision) -> Hardware {
    Hardware::new(DeviceChoice::Gpu, Some(precision))
}

/// A device of its own on the same adapter, whose arrays hold so many bytes at most.
fn small_card(bytes: u64) -> &'static Card {
    adapters()[0].lesser(|card| card.limits.max_storage_buffer_binding_size = bytes)
}

fn with_card(hardware: Hardware, card: &'static Card) -> Hardware {
    hardware.card.get_or_init(|| Some(card));
    hardware
}

/// On the given grid alone.
fn solve(settings: &[&str], hardware: Hardware) -> Result<Solution> {
    let problem = problem(settings);
    let mut reference = Reference::new(&problem, &config(settings).settings.reference)?;
    reference.hardware = hardware;
    reference.solve_on(1.0, &problem.view_points(2 * POINTS), POINTS)
}

fn assert_agrees_on(hardware: Hardware, settings: &[&str]) {
    let cpu = solve(settings, Hardware::new(DeviceChoice::Cpu, None)).unwrap();
    let card = solve(settings, hardware).unwrap();
    assert!(card.adapter.is_some() && cpu.adapter.is_none() && peak(&cpu.values[POINTS..]) > 0.0);
    // A steady wave's filter magnifies rounding.
    let least = if cpu.spans > 1.0 { 1e-7 } else { 1e-10 };
    let bound = rounding(card.precision, card.steps).max(least);
    for (found, expected) in card.values.chunks(POINTS).zip(cpu.values.chunks(POINTS)) {
        let gap = relative_l2(found, expected);
        assert!(gap < bound, "{gap:e} is over {bound:e} in {} for {settings:?}", card.precision);
    }
}

fn assert_agrees(settings: &[&str]) {
    assert_agrees_on(Hardware::new(DeviceChoice::Gpu, None), settings);
    assert_agrees_on(gpu(F32), settings);
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn every_kind_of_end_agrees() {
    SOLVED.iter().for_each(|(settings, _)| assert_agrees(&[settings, &["reference.cells=[70]"][..]].concat()));
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn walls_the_axis_and_interfaces_agree() {
    for (settings, _) in solved_in_2d() {
        assert_agrees(&[&settings[..], &["reference.cells=[30, 30]"]].concat());
    }
    let oblique = "medium={speed=1, density=1, region=[{where='x + 0.7*y > 0.2', speed=1.5, density=2, damping=3}]}";
    assert_agrees(&[&DISC[..], &[oblique, "initial.u=1 - x^2 - y^2", "reference={cells=[40, 40], order=4}"]].concat());
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn mirrors_and_periodic_faces_agree_at_every_order() {
    let faces = "boundary={x_min='neumann', x_max='dirichlet', default='periodic'}";
    let start = "initial={u='cos(2.5*pi*x)*sin(2*pi*y + 1)', u_t='cos(2*pi*z)*(1 - x)'}";
    for order in [2, 4, 6, 8] {
        let grid = format!("reference={{cells=[11, 9, 10], steps=50, order={order}}}");
        assert_agrees(&[CUBE, faces, start, "medium.speed=1 + 0.2*x*sin(2*pi*z)", &grid]);
    }
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn absorbing_layers_and_their_sources_agree() {
    let point = format!("source=[{{position=[0.4, 0.5, 0.6], {PULSE}}}, {{position=[0.7, 0.3, 0.2], {PULSE}}}]");
    assert_agrees(&[CUBE, OPEN, &point, "medium.speed=1 + 0.3*x*y", "reference={cells=[8, 9, 10], steps=40}"]);
    let bowl = format!("source=[{{bowl={{apex=[0, 0], focus=[0, 0.5], diameter=0.6}}, {PULSE}}}]");
    assert_agrees(&[
        "domain={r=[0, 0.5], z=[0, 0.75], t=[0, 1.5]}",
        OPEN,
        &bowl,
        "reference={cells=[16, 24], order=8}",
    ]);
    let wave = format!("source=[{{direction=[3, 4], {PULSE}}}]");
    assert_agrees(&[SQUARE, OPEN, &wave, "medium.density=1 + x*y", "reference={cells=[30, 30], order=4}"]);
    // The first step has its own gain, also in a lossy layer.
    assert_agrees(&[SQUARE, OPEN, "initial={u='sin(3*y)', u_t='x'}", "medium.damping=9*x", "reference.cells=[30, 30]"]);
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn moving_sources_and_faces_that_meet_agree() {
    let spot = "source=[{value='90*exp(-((x - t)^2 + (y - 0.5)^2)/0.1^2)'}, {value='x*cos(5*t)'}]";
    let faces = "boundary={x_min={type='dirichlet', value='exp(-((y - t)/0.2)^2)'}, x_max='dirichlet', \
        y_min={type='dirichlet', value='sin(7*t)'}, y_max={type='velocity', value='exp(-((x - t)/0.2)^2)'}}";
    let settings = [SQUARE, spot, faces, "medium.density=2", "reference.cells=[40, 40]"];
    assert_agrees(&settings);
    assert!(solve(&settings, gpu(F32)).unwrap().notes[0].contains("evaluated on the CPU"));
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn power_laws_agree() {
    let laws = "medium.region=[{where='x > 0.3', attenuation={loss='1 + y', frequency=2, power=1.2}}, \
        {where='y > 0.7', attenuation={loss=0.4, frequency=3, power=0.6}}]";
    let start = "initial={u='sin(pi*x)*sin(pi*y)', u_t='sin(2*pi*x)*y'}";
    assert_agrees(&[SQUARE, laws, start, "boundary.x_max=absorbing", "reference.cells=[30, 30]"]);
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn steady_waves_agree() {
    let hardware = || Hardware::new(DeviceChoice::Gpu, None);
    let bowl = "source=[{bowl={apex=[0, 0], focus=[0, 0.5], diameter=0.6}}]";
    let round = ["domain={r=[0, 0.5], z=[0, 0.75], frequency=2}", OPEN, bowl, "reference={cells=[16, 24], order=8}"];
    assert_agrees(&round);
    let law = "medium.attenuation={loss=1.5, frequency=4, power=1.3}";
    let ends = "boundary={x_min={type='dirichlet', value=1}, x_max={type='robin', a=9, b=1}}";
    assert_agrees_on(hardware(), &["domain={x=[0, 1], frequency=4}", law, ends, "reference.cells=[45]"]);
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn the_same_input_gives_the_same_bits() {
    let sources = format!("source=[{{position=[0.4, 0.5], {PULSE}}}, {{position=[0.41, 0.5], {PULSE}}}]");
    let settings = [SQUARE, OPEN, &sources, "reference={cells=[60, 60], order=8}"];
    let [first, second] = [(); 2].map(|()| solve(&settings, gpu(F32)).unwrap().values);
    assert_eq!(first, second);
}

/// Many steps make rounding the largest error, and two grids with one Courant number round their coefficients alike.
#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn the_estimate_covers_rounding_in_f32() {
    let cases: [(&[&str], &str); 3] = [
        (SOLVED[0].0, SOLVED[0].1),
        (&["initial.u=sin(pi*x)", "reference={cells=[20], order=8, steps=3000}"], "sin(pi*x)*cos(pi*t)"),
        (&["source.0.value=2", "boundary.default=neumann", "reference={cells=[20], steps=2000}"], "t^2"),
    ];
    for (settings, exact) in cases {
        let problem = problem(settings);
        let points = problem.view_points(POINTS);
        let mut reference = Reference::new(&problem, &config(settings).settings.reference).unwrap();
        reference.hardware = gpu(F32);
        let solution = reference.solve(&points, Reading::Field, Purpose::Points).unwrap();
        let error = relative_l2(&solution.values, &field(&problem, exact).values(&points));
        assert!(error < 2.0 * solution.error, "{error:e} estimated as {:e} for {exact}", solution.error);
    }
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn lists_are_cut_to_the_largest_array_and_a_larger_field_is_refused() {
    let law = "medium.attenuation={loss=1, frequency=2, power=1.2}";
    let source = "source=[{value='x*cos(5*t)'}, {value='y*sin(3*t)'}]";
    let settings =
        [SQUARE, "boundary.x_max=absorbing", "medium.density=1 + x*y", law, source, "reference.cells=[20, 20]"];
    let problem = problem(&settings);
    let grid = Reference::new(&problem, &config(&settings).settings.reference).unwrap().grid(1.0);
    let one_level = size_of::<f64>() * (grid.size + super::nodes::DEPTH * grid.plane());
    assert_agrees_on(with_card(Hardware::new(DeviceChoice::Gpu, None), small_card(one_level as u64)), &settings);
    let refusal = solve(&settings, with_card(gpu(F32), small_card(1000))).err().unwrap().to_string();
    assert!(refusal.contains("needs an array of") && refusal.contains("--device cpu"), "{refusal}");
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn a_lost_device_is_an_error() {
    let card = small_card(1 << 20);
    let store = Store::new(card, F32).unwrap();
    let array = store.zeros(10).unwrap();
    card.device.destroy();
    let refusal = card.wait(None).and_then(|()| store.read(&array, 0..10)).unwrap_err().to_string();
    assert!(refusal.contains("the device was lost"), "{refusal}");
    drop(store);
    let settings = ["initial.u=sin(pi*x)", "reference.cells=[20]"];
    assert!(solve(&settings, with_card(gpu(F32), card)).is_err());
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn auto_leaves_to_the_cpu_what_a_card_would_do_worse_or_cannot_do() {
    let card = |bytes: u64, has_f64: bool, is_discrete: bool| {
        adapters()[0].lesser(|card| {
            card.limits.max_storage_buffer_binding_size = bytes;
            card.has_f64 = has_f64;
            card.is_discrete = is_discrete;
        })
    };
    let auto = |card, precision| with_card(Hardware::new(DeviceChoice::Auto, precision), card);
    let large = Job { work: 1e12, steps: 1e3 };
    let reason = |hardware: Hardware| match hardware.processor(&large).unwrap() {
        Processor::Cpu(reason) => reason,
        Processor::Gpu(..) => None,
    };
    assert!(matches!(auto(card(1000, true, true), None).processor(&large), Ok(Processor::Gpu(_, F64))));
    assert!(matches!(auto(card(1000, false, true), Some(F32)).processor(&large), Ok(Processor::Gpu(_, F32))));
    assert!(reason(auto(card(1000, false, true), None)).unwrap().contains("has no f64"));
    assert!(reason(auto(card(1000, true, false), None)).unwrap().contains("shares the CPU's memory"));
    assert!(with_card(gpu(F64), card(1000, false, true)).processor(&large).is_err());

    let long =
        ["domain={x=[0, 1], y=[0, 1], t=[0, 0.6]}", "initial.u=sin(pi*x)*sin(pi*y)", "reference.cells=[1700, 1700]"];
    let solution = solve(&long, auto(card(1000, true, true), None)).unwrap();
    assert!(solution.adapter.is_none() && solution.notes[0].contains("needs an array of"), "{:?}", solution.notes);
}

#[test]
fn auto_opens_no_card_for_a_small_job_or_for_many_small_steps() {
    let hardware = Hardware::new(DeviceChoice::Auto, None);
    for job in [Job { work: 1e9, steps: 1e2 }, Job { work: 1e11, steps: 1e7 }] {
        assert!(matches!(hardware.processor(&job), Ok(Processor::Cpu(None))));
    }
    assert!(hardware.card.get().is_none());
}
