use super::*;

/// The field at `POINTS` of the string, with the given lines before it and after its speed.
fn field(desk: &Desk, first: &str, medium: &str) -> Vec<f64> {
    desk.write("edited.toml", format!("{first}\n{}", STRING.replace("speed = 2", &format!("speed = 2\n{medium}"))));
    last_column(&desk.stdout("fdm edited.toml --points points.csv --set reference.cells=[200]"))
}

#[test]
fn radians_a_second_are_an_angular_frequency() {
    let desk = Desk::new();
    let constants = "constants.w = '0.012566370614359172 rad/ms'\nconstants.twice = '2*w'";
    let driven = |signal: &str| {
        field(
            &desk,
            &format!("{constants}\n[[source]]\nposition = [0.4]\nwidth = 0.05\namplitude = 9\nsignal = {signal}"),
            "",
        )
    };
    let burst = |frequency: &str| driven(&format!("{{ type = 'tone_burst', frequency = '{frequency}' }}"));
    let expected = burst("2 Hz");
    for frequency in ["12.566370614359172 rad/s", "w", "w/(2*pi)", "twice/(4*pi)", "2 1/s"] {
        assert_close(&burst(frequency), &expected, 1e-9);
    }
    let source = |value: &str| field(&desk, &format!("{constants}\n[[source]]\nvalue = '{value}'"), "");
    assert_close(&source("9*sin(w*t)"), &source("9*sin(4*pi*t)"), 1e-9);
}

#[test]
fn a_damping_in_decibels_or_nepers_is_that_loss_of_amplitude() {
    let desk = Desk::new();
    // The mode is exp(−at) (cos ωt + a/ω sin ωt) with ω² = 4π² − a², and 6 dB/s is a = ln 10^(6/20).
    let decay = 10f64.powf(6.0 / 20.0).ln();
    let omega = (std::f64::consts::TAU.powi(2) - decay * decay).sqrt();
    let expected = EXPECTED[1] * (-decay).exp() * (omega.cos() + decay / omega * omega.sin());
    for damping in ["6 dB/s", "0.006 dB/ms", "loss", &format!("{decay} Np/s"), &format!("{} 1/s", 2.0 * decay)] {
        let found = field(&desk, "constants.loss = '6 dB/s'", &format!("damping = '{damping}'"));
        assert_close(&found[1..], &[expected], 1e-4);
    }
}

#[test]
fn units_that_are_unclear_are_refused() {
    let desk = Desk::new();
    let base = "check string.toml --set constants.w=9rad/s --set constants.w2=2*w --set constants.a=1dB/s \
                --set boundary.x_min={type='dirichlet',signal={type='tone_burst',frequency=2}}";
    for (setting, expected) in [
        ("boundary.x_min.signal.frequency=w/2", "is made from an angular frequency"),
        ("boundary.x_min.signal.frequency=w2", "is made from an angular frequency"),
        ("boundary.x_min.signal.frequency=3Np/s", "is a loss with time"),
        ("boundary.x_min.signal.frequency={guess='9rad/s',max='20Hz'}", "give an angular frequency"),
        ("boundary.x_min.signal.cycles=6rad", "is an angle"),
        ("medium.damping=a*(x>0.5)", "is made from a loss with time"),
        ("medium.attenuation={loss='1rad/m',frequency=2}", "is a wavenumber"),
        ("constants.gain=6dB", "decibels serve only in a loss"),
    ] {
        desk.assert_refuses(&format!("{base} --set {setting}"), expected);
    }
}

#[test]
fn an_aperture_and_its_focus_must_suit_the_domain() {
    let desk = Desk::new();
    let line = |face: &str, setting: &str| {
        let aperture = "{type='focused',radius='3mm',focus=['6mm','0mm']}";
        format!(
            "check string.toml --set domain={{x=[0,'9mm'],y=['-4mm','4mm'],t=[0,'4us']}} --set medium.speed=1500 \
             --set initial.u=0 --set boundary.{face}={{type='dirichlet',aperture={aperture}}} \
             --set boundary.{face}.signal={{type='tone_burst',frequency=3e5}} --set boundary.{face}.aperture.{setting}"
        )
    };
    for (face, setting, expected) in [
        (
            "x_min",
            "focus=[6,0]",
            "aperture.focus: lies 5.991 m outside a domain of 0.009 m; a bare number is in metres",
        ),
        ("x_min", "focus=['6mm',1]", "aperture.focus: lies 0.996 m outside"),
        ("x_min", "focus=['-6mm',0]", "lies on or behind the face x_min"),
        ("x_min", "focus=[0,0]", "lies on or behind the face x_min"),
        ("x_max", "focus=['12mm',0]", "lies on or behind the face x_max"),
        ("x_min", "radius=3", "aperture.radius: is 3 m, on a face of 0.008 m"),
        ("x_min", "center=['8mm']", "aperture.center: lies 0.004 m off the face"),
    ] {
        desk.assert_refuses(&line(face, setting), expected);
    }
    for (face, setting) in [
        ("x_min", "focus=['30mm',0]"),
        ("x_max", "focus=['-6mm',0]"),
        ("x_min", "radius=6mm"),
        ("x_min", "center=['5mm']"),
    ] {
        assert!(desk.stdout(&line(face, setting)).contains("Plan"));
    }
}
