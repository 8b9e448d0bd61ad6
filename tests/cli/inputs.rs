//! Recorded signals, placed maps, scans and labels, in both solvers.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, Array3};
use nifti::NiftiHeader;
use nifti::writer::WriterOptions;

use super::*;

impl Desk {
    fn save<D: ndarray::Dimension>(&self, name: &str, array: &ndarray::Array<f64, D>) {
        ndarray_npy::write_npy(self.0.path().join(name), array).unwrap();
    }

    /// The last column at `points.csv`, by the automatic method and by leapfrog.
    pub fn by_both_solvers(&self, problem: &str) -> [Vec<f64>; 2] {
        std::fs::remove_dir_all(self.0.path().join("run")).ok();
        self.stdout(&format!("train {problem} --out run"));
        [String::from("predict run"), format!("fdm {problem}")]
            .map(|solver| last_column(&self.stdout(&format!("{solver} --points points.csv"))))
    }

    pub fn write_points(&self, header: &str, points: &[[f64; 2]]) {
        let rows: String = points.iter().map(|[first, second]| format!("{first},{second}\n")).collect();
        self.write("points.csv", format!("{header}\n{rows}"));
    }
}

fn pulse(t: f64) -> f64 {
    (5.0 * TAU * t).sin() * (-((t - 0.4) / 0.1).powi(2)).exp()
}

fn write_recording(desk: &Desk, times: impl Iterator<Item = f64>, signal: impl Fn(f64) -> f64) {
    let rows: String = times.map(|t| format!("{:.3};{}\n", 1e3 * t, signal(t))).collect();
    desk.write("scope.csv", format!("Time (ms);CH1\n{rows}"));
}

const PLAYED: &str = "string.toml --set initial.u=0 --set boundary.x_max=absorbing \
    --set boundary.x_min.type=dirichlet --set boundary.x_min.signal={type='sampled',file='scope.csv'}";

#[test]
fn a_recorded_pulse_matches_its_formula() {
    let desk = Desk::new();
    let points: Vec<[f64; 2]> = (0..40).map(|i| [0.025 * f64::from(i), 0.31 + 0.0153 * f64::from(i)]).collect();
    desk.write_points("x,t", &points);
    let exact: Vec<f64> = points.iter().map(|[x, t]| pulse(t - x / 2.0)).collect();
    // Ten samples to a period, from before the start.
    write_recording(&desk, (-7..50).map(|sample| 0.02 * f64::from(sample)), pulse);
    desk.by_both_solvers(PLAYED).iter().for_each(|found| assert_close(found, &exact, 1e-4));

    let with_hiss = |t: f64| pulse(t) + 0.05 * (400.0 * TAU * t).sin();
    write_recording(&desk, (-500..1500).map(|sample| 1e-3 * f64::from(sample)), with_hiss);
    let filtered = desk.by_both_solvers(&format!("{PLAYED} --set boundary.x_min.signal.cutoff=30"));
    filtered.iter().for_each(|found| assert_close(found, &exact, 1e-3));
}

#[test]
fn a_recording_may_have_an_oscilloscopes_titles_or_none() {
    let desk = Desk::new();
    let rows: String = (0..50).map(|sample| 0.02 * f64::from(sample)).map(|t| format!("{t},{}\n", pulse(t))).collect();
    let field = |titles: &str| {
        desk.write("scope.csv", format!("{titles}{rows}"));
        desk.stdout(&format!("fdm {PLAYED} --points points.csv --set reference.tolerance=1e-2"))
    };
    let expected = field("t,u\n");
    for titles in ["", "x-axis,1\nsecond,Volt\n", "Model,TDS\nTIME (s),CH1 (V)\n"] {
        assert_eq!(field(titles), expected, "{titles}");
    }
}

#[test]
fn a_recording_that_would_be_misread_is_refused() {
    let desk = Desk::new();
    for (table, expected) in [
        ("t,a,b\n0,1,2\n1,2,3\n", "has 2 columns beside the time"),
        ("t,u\n0,0\n0.1,1\n0.9,0\n", "do not rise in even steps"),
        ("t,u\n-0.2,0\n-0.1,1\n0,0\n0.1,0\n", "add 0.2 s to its times"),
        ("t,u\n0,0\n1e4,1\n2e4,0\n", "as in `t [us]`"),
        ("t,u\n0,1\n", "has 1 rows"),
        ("Zeit [ms],Druck\n0,0\n100,1\n200,0\n", "start the file with `t,u`"),
    ] {
        desk.write("scope.csv", table);
        desk.assert_refuses(&format!("fdm {PLAYED}"), expected);
    }
}

#[test]
fn an_initial_state_from_an_array_is_zero_beyond_it() {
    let desk = Desk::new();
    let bump = |x: f64| (0.5 - x) * (-((x - 0.5) / 0.04).powi(2)).exp() / 0.04;
    desk.save("start.npy", &Array1::from_shape_fn(201, |node| bump(0.3 + 0.002 * node as f64)));
    let points: Vec<[f64; 2]> = (0..50).map(|i| [0.02 * f64::from(i), 0.1]).collect();
    desk.write_points("x,t", &points);
    let exact: Vec<f64> = points.iter().map(|[x, _]| 0.5 * (bump(x - 0.2) + bump(x + 0.2))).collect();
    let problem = "string.toml --set domain.t=[0,0.1] --set auto.tolerance=1e-4 \
        --set initial.u={file='start.npy',origin=[0.3],spacing='2mm'}";
    desk.by_both_solvers(problem).iter().for_each(|found| assert_close(found, &exact, 1e-4));
}

#[test]
fn pixels_that_tile_the_domain_reach_its_faces_and_a_cropped_map_ends_with_its_last() {
    let desk = Desk::new();
    desk.save("ones.npy", &Array1::ones(10));
    desk.write("points.csv", "x,t\n0,0\n0.42,0\n0.53,0\n1,0\n");
    let start = "string.toml --set domain.t=[0,0.01] --set boundary.default=neumann --set reference.cells=[400] \
        --points points.csv --set initial.u={file='ones.npy',";
    for (placement, expected) in
        [("spacing=0.1}", [1.0; 4]), ("spacing=0.1,origin=[0.05]}", [1.0; 4]), ("spacing=0.05}", [1.0, 1.0, 0.0, 0.0])]
    {
        assert_close(&last_column(&desk.stdout(&format!("fdm {start}{placement}"))), &expected, 1e-9);
    }
}

/// A unit point at (0.3, 0.2) mm with a wavelength of 1 mm, where the density is 3 below y = 0.
const HALVES: &str = r#"[domain]
x = ["-1 mm", "1 mm"]
y = ["-1 mm", "1 mm"]
frequency = "1 MHz"

[medium]
speed = 1000
density = 1
labels = { file = "labels.npy", origin = ["-0.45 mm", "-0.15 mm"], spacing = ["0.9 mm", "0.1 mm"] }

[[medium.region]]
label = [2, 7]
density = 3

[[source]]
position = ["0.3 mm", "0.2 mm"]

[boundary]
default = "absorbing"
"#;

#[test]
fn tissues_meet_between_the_voxels_of_their_labels() {
    let desk = Desk::new();
    desk.write("halves.toml", HALVES);
    desk.save("labels.npy", &Array2::from_shape_fn((2, 4), |(_, row)| [7.0, 2.0, 0.0, 0.0][row]));
    let points = [[-0.7, 0.5], [0.8, 0.1], [0.3, -0.05], [-0.2, -0.8]];
    desk.write_points("x [mm],y [mm]", &points);
    // Where only the density jumps, an image is exact.
    let phase = |[x, y]: [f64; 2]| {
        let radians = [0.2, -0.2].map(|source| TAU * f64::hypot(x - 0.3, y - source));
        let sum = |of: fn(f64) -> f64| if y > 0.0 { of(radians[0]) + 0.5 * of(radians[1]) } else { of(radians[0]) };
        sum(libm::j0).atan2(-sum(libm::y0))
    };
    let [networks, leapfrog] = desk.by_both_solvers("halves.toml");
    assert_close(&networks, &points.map(phase), 1e-4);
    assert_close(&leapfrog, &points.map(phase), 2e-2);

    for (options, expected) in [
        ("--set medium.labels.spacing=0.5", "Bare numbers are in SI"),
        ("--set medium.labels.interpolation=Linear", "the label of its voxel"),
        ("--set medium.labels.orign=1", "did you mean `origin`"),
        ("--set medium.region=[]", "has no effect"),
        ("--set network.hidden=[8]", "cannot take labels"),
    ] {
        desk.assert_refuses(&format!("train halves.toml {options}"), expected);
    }
}

/// As arrays, and as scans whose indices run along −z, x and y, by their matrix and by their quaternion.
#[test]
fn a_scan_is_placed_and_turned_as_its_header_says() {
    let desk = Desk::new();
    let speed = |x: usize, y: usize, z: usize| (1500 + 90 * x + 40 * y + 7 * z * z) as f64;
    desk.save("plain.npy", &Array3::from_shape_fn((3, 4, 5), |(x, y, z)| speed(x, y, z)));
    let turned = Array3::from_shape_fn((5, 3, 4), |(z, x, y)| speed(x, y, 4 - z) as f32);
    let blank = NiftiHeader { sform_code: 0, qform_code: 0, xyzt_units: 2, ..NiftiHeader::default() };
    let [srow_x, srow_y, srow_z] = [[0.0, 2.0, 0.0, 1.0], [0.0, 0.0, 1.0, -2.0], [-0.5, 0.0, 0.0, 5.0]];
    let by_matrix = NiftiHeader { sform_code: 1, srow_x, srow_y, srow_z, ..blank.clone() };
    let by_quaternion = NiftiHeader {
        qform_code: 1,
        pixdim: [-1.0, 0.5, 2.0, 1.0, 1.0, 1.0, 1.0, 1.0],
        quatern_b: 0.5,
        quatern_c: 0.5,
        quatern_d: -0.5,
        quatern_x: 1.0,
        quatern_y: -2.0,
        quatern_z: 5.0,
        ..blank
    };
    let tilted = NiftiHeader { srow_x: [0.1, 2.0, 0.0, 1.0], ..by_matrix.clone() };
    for (name, header) in [("matrix.nii.gz", by_matrix), ("quaternion.nii", by_quaternion), ("tilted.nii", tilted)] {
        WriterOptions::new(desk.0.path().join(name)).reference_header(&header).write_nifti(&turned).unwrap();
    }
    desk.write("points.csv", "x [mm],y [mm],z [mm],t [us]\n2,0,4,1\n5.5,-1,3.2,2\n");
    let problem = "fdm string.toml --points points.csv --set domain={x=[0,6e-3],y=[-2e-3,1e-3],z=[3e-3,5e-3],t=[0,2e-6]} \
        --set initial.u=cos(pi*x/6e-3) --set boundary.default=neumann --set reference.cells=[24,12,8] --set medium.speed=";
    let field = |map: &str| last_column(&desk.stdout(&format!("{problem}{map}")));
    let expected = field("{file='plain.npy',origin=[1e-3,-2e-3,3e-3],spacing=[2e-3,1e-3,5e-4]}");
    for scan in ["{file='matrix.nii.gz'}", "{file='quaternion.nii'}"] {
        assert_close(&field(scan), &expected, 1e-9);
    }
    desk.assert_refuses(&format!("{problem}{{file='tilted.nii'}}"), "is tilted");
    desk.write("short.nii", &desk.bytes("quaternion.nii")[..400]);
    desk.assert_refuses(&format!("{problem}{{file='short.nii'}}"), "not a sound NIfTI-1 volume");
}
