use super::*;
use crate::files::array::unpack;
use crate::files::tests::{npy, npy_of, npz};

/// x up to 10 mm, and t up to 10 µs.
fn axes() -> [Axis; 2] {
    [(0, "x", 1e-2), (TIME, "t", 1e-5)].map(|(index, name, high)| Axis { index, name: name.into(), low: 0.0, high })
}

fn pressures(axes: &[Axis], measured: Measured) -> Wanted<'_> {
    Wanted { axes, measured, field: Some(Dimension::PRESSURE) }
}

fn of_file(wanted: Wanted, bytes: Vec<u8>) -> Result<PointTable, Fault> {
    wanted.of_arrays(&unpack(bytes, MAX_FILE_BYTES).unwrap())
}

fn positions(table: &PointTable) -> Vec<f64> {
    table.points.iter().map(|point| point[0]).collect()
}

#[track_caller]
fn assert_refused(table: Result<PointTable, Fault>, expected: &str) {
    let message = table.err().map(|(_, message)| message).unwrap_or_default();
    assert!(message.contains(expected), "expected {expected:?} in {message:?}");
}

#[test]
fn measurements_are_read_under_any_usual_header() {
    let axes = axes();
    for saved in [
        "x,time,p\n0.002,3e-6,4000",
        "x,Time (s),pressure\n0.002,3e-6,4000",
        "x_m,t_s,p_Pa\n0.002,3e-6,4000",
        "X_MM,TIME_US,P_KPA\n2,3,4",
        "x/mm,t / µs,u in kPa\n2,3,4",
        "x (millimetres),t (sec),Pressure (kilopascals)\n2,3e-6,4",
        "x [-],t,u\n-,-,-\n0.002,3e-6,4000",
        "x,(sec),u\n0.002,3e-6,4000",
        "x,t,T,time,u,p\n0.002,3e-6,21,12:03,4000,0.05",
        "x;t;u\nmm;usec;kPa\n2;3,0;4",
        "x [mm],t,u,note\n[mm],[us],,\n2,3,4000,good",
        "# x t u\n2.000000000000000042e-03 3.000000000000000076e-06 4.000000000000000000e+03\n",
        "2.000000000000000042e-03 3.000000000000000076e-06 4.000000000000000000e+03\n",
        "# Tank 2\n# x [mm]  t (us)  u\n# a note\n   2    3    4000 \n",
        "# x t u\n# mm us kPa\n2 3 4\n",
        "# x,t,u\n0.002 3e-6 4000\n",
        "# x t u\n0.002,3e-6,4000\n# 0.001,0,5\n",
    ] {
        let table =
            pressures(&axes, Measured::ColumnU).of_text(saved).unwrap_or_else(|fault| panic!("{saved}: {fault:?}"));
        assert_eq!((table.points, table.values), (vec![[0.002, 0.0, 0.0, 3e-6]], vec![4000.0]), "{saved}");
    }
}

#[test]
fn positions_on_a_line_are_read_whatever_stands_beside_them() {
    let axes = axes();
    for saved in [
        "x [mm];name\n2;a\n3,5;b",
        "name,x [mm]\n# 1,2\n# a remark\n# 2,3.5",
        "x [mm]\n2\n3,5",
        "x\nmm\n2\n3.5",
        "0.002\n0.0035",
    ] {
        assert_eq!(positions(&Wanted::points(&axes[..1]).of_text(saved).unwrap()), [0.002, 0.0035], "{saved}");
    }
}

#[test]
fn a_row_of_units_joins_the_header_that_is_written_back() {
    assert_eq!(
        Wanted::points(&axes()).of_text("x,t,name\nmm,us,\n2,3,a").unwrap().header,
        ["x [mm]", "t [us]", "name"]
    );
}

#[test]
fn what_would_be_misread_is_refused() {
    let axes = axes();
    for (saved, expected) in [
        ("x,y,t,u\n0.002,0.1,2e-6,1", "column `y` is an axis that the problem does not have"),
        ("x,t,u [mm]\n0.002,2e-6,1", "column `u [mm]` needs the unit of a pressure"),
        ("x,t,u\nm,s,mV\n0.002,2e-6,1", "column `u [mV]` needs the unit of a pressure"),
        ("x,t,u [MPA]\n0.002,2e-6,1", "needs the unit of a pressure"),
        ("x,t,displacement\n0.002,2e-6,1", "this problem's u is a pressure"),
        ("x [mm],t,u\ncm,s,Pa\n1,0,1", "has the unit `cm` below it"),
        ("x,Time,T,u\n0,0,0,1", "two columns stand for `t`"),
        ("name,x,t,u\n# 1,0.002,2e-6,1", "may be a comment or a measurement"),
        ("x,t,u_t\n0.002,2e-6,1", "start the file with `x,t,u`"),
        ("time,s1,s2\n2e-6,1,2", "add `sensors = "),
        ("0.002 0.001 2e-6 1", "start the file with `x,t,u`"),
    ] {
        assert_refused(pressures(&axes, Measured::ColumnU).of_text(saved), expected);
    }
}

#[test]
fn each_sensor_is_matched_to_its_column_by_name_or_else_by_order() {
    let axes = axes();
    let saved = "Time,12:03\nPoints,2\n,Time (us),S1 [kPa],s2,remark\n0,1,2,3,\n1,99,4,5,late";
    let traces = pressures(&axes[1..], Measured::EachSensor).of_text(saved).unwrap();
    assert_eq!(traces.values, [2000.0, 3.0, 4000.0, 5.0]);
    let matched = |sensors: &str| {
        let found = sensor_positions(&traces.measured, &Wanted::points(&axes[..1]).of_text(sensors).unwrap());
        found.map(|points| points.iter().map(|point| point[0]).collect::<Vec<f64>>())
    };
    for sensors in ["x [mm]\n2\n3", "id,x [mm]\n7,2\n8,3", "x [mm],channel\n3,s2\n9,spare\n2,s1"] {
        assert_eq!(matched(sensors), Ok(vec![0.002, 0.003]), "{sensors}");
    }
    for (sensors, expected) in [
        ("x\n0", "has 1 position(s) for 2 column(s)"),
        ("name,x\na,0\nb,0", "names no sensor `S1 [kPa]`"),
        ("probe,x\ns2,0\ns3,0", "names no sensor `S1 [kPa]`"),
        ("name,x\ns1,0\ns1,0\ns2,0", "twice"),
    ] {
        assert!(matched(sensors).is_err_and(|message| message.contains(expected)), "{sensors}");
    }
    assert_refused(pressures(&axes[1..], Measured::EachSensor).of_text("x,t,u\n0,0,1"), "gives positions");
}

#[test]
fn arrays_are_tables_by_their_shape_or_their_names() {
    let axes = axes();
    let list = |numbers: &[f64]| npy_of("(2,)", numbers);
    assert_eq!(positions(&of_file(Wanted::points(&axes[..1]), list(&[0.002, 0.003])).unwrap()), [0.002, 0.003]);
    assert_refused(of_file(Wanted::points(&axes[..1]), npy_of("(1, 2)", &[0.0, 0.0])), "has the shape [1, 2]");

    let wanted = pressures(&axes, Measured::ColumnU);
    let mut columns =
        vec![("p", list(&[5.0, 6.0])), ("t_us", list(&[1.0, 2.0])), ("tag", npy("<U1", "()", b"a\0\0\0"))];
    assert_refused(of_file(wanted, npz(&columns)), "holds the arrays [p, t_us, tag]; name one for each of x, t, u");
    columns.push(("x", list(&[0.002, 0.003])));
    let table = of_file(wanted, npz(&columns)).unwrap();
    assert_eq!((table.points, table.values), (vec![[0.002, 0.0, 0.0, 1e-6], [0.003, 0.0, 0.0, 2e-6]], vec![5.0, 6.0]));
    columns[3].1 = npy_of("(1,)", &[0.002]);
    assert_refused(of_file(wanted, npz(&columns)), "all of one length");
}
