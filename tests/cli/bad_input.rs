use super::*;

#[test]
fn faults_in_a_file_name_its_line_the_key_and_the_remedy() {
    let desk = Desk::new();
    for (right, wrong, expected) in [
        ("speed = 2", "sped = 2", "string.toml:6: medium.sped: unknown key; did you mean `speed`?"),
        ("[initial]", "[intial]", "string.toml:8: intial: unknown key; did you mean `initial`?"),
        (
            "speed = 2",
            "speed = '2 MHz'",
            "string.toml:6: medium.speed: \"2 MHz\" is a frequency or rate (Hz, 1/s); give a speed (m/s)",
        ),
        ("speed = 2", "speed = '2 knots'", "unknown unit `knots`"),
        ("speed = 2", "speed = 2 m/s", "string.toml:6: not valid TOML"),
        ("speed = 2", "speed = 'x - 0.5'", "keep it above 0"),
        ("speed = 2", "speed = '1 + t'", "cannot change with time"),
        ("speed = 2", "speed = nan", "medium.speed: is NaN"),
        ("sin(pi*x)", "sin(pi*y)", "string.toml:9: initial.u: unknown name `y`"),
        ("sin(pi*x)", "sqrt(x - 0.5)", "initial.u: is NaN at x = "),
        ("sin(pi*x)", "1/x", "initial.u: is inf at x = 0, t = 0"),
        ("default =", "x_min =", "string.toml:11: boundary.x_max: this face has no condition; add `x_max"),
        ("default =", "y_min =", "boundary.y_min: the domain has no such face"),
        (
            "dirichlet",
            "dirichlett",
            "string.toml:12: boundary.default.type: unknown choice `dirichlett`; did you mean `dirichlet`?",
        ),
        ("dirichlet", "robin", "add both `a` and `b`"),
        ("dirichlet", "velocity", "needs the density"),
        ("x = [0, 1]", "x = [1, 0]", "string.toml:2: domain.x: runs from 1 to 0"),
        ("t = [0, 1]", "t = [0, '1 m']", "give a time (s)"),
        ("t = [0, 1]", "t = [0, 1e9]", "check the units"),
    ] {
        desk.write("string.toml", STRING.replace(right, wrong));
        ["train", "fdm", "check"]
            .iter()
            .for_each(|command| desk.assert_refuses(&format!("{command} string.toml"), expected));
    }
    assert!(!desk.has("results"));
}

#[test]
fn faults_in_overrides_name_the_override() {
    let desk = Desk::new();
    for (options, expected) in [
        (
            "--set network.hiden=[4]",
            "string.toml (with network.hiden=[4]): network.hiden: unknown key; did you mean `hidden`?",
        ),
        ("--set loss.x_mn=2", "did you mean `x_min`?"),
        ("--set stage.3.steps=1", "is a list of 0"),
        ("--set stage.0.optimizer=lbfgs --set stage.0.learning_rate=1", "applies to adam only"),
        ("--set stage.0.optimizer=adam --set stage.0.steps=-1", "stage.0.steps: invalid value"),
        ("--set boundary.x_min=periodic", "make x_max periodic too"),
        ("--set constants.a=b --set constants.b=2*a", "defined through itself"),
        ("--set constants.f=3kHz --set medium.speed=f", "give a speed"),
        (
            "--set reference.cells=[100] --set reference.steps=100",
            "unstable on this grid (the CFL condition); use 200 or more",
        ),
        ("--set reference.cells=[1e12]", "use a coarser grid"),
        (
            "--set constraints.initial=hard --set constraints.transform=t*N",
            "does not meet the hard `initial` condition",
        ),
        (
            "--set domain.y=[0,1] --set initial.u=sin(80*x)*sin(80*y) --set medium.damping=1 --set auto.method=windows",
            "would fit",
        ),
        ("--set domain.y=[0,1] --set initial.u=sin(800*x)*sin(800*y)", "too large for the automatic method"),
        ("--set domain.y=[0,1] --set domain.inside=x<y", "must pass through 0 at the wall"),
        ("--set auto.method=local --set medium.density=1+floor(1.5*x)", "cannot see where `floor` jumps"),
        ("--set domain.r=[0,1]", "remove x and y"),
        ("--set medium.region.0.where=x>0.5 --set medium.region.0.density=2", "[medium] needs one too"),
        ("--set medium.speed={file='none.npy'}", "medium.speed: none.npy: cannot read it"),
        ("--set medium.speed={file='points.csv'}", "not a .npy array"),
        ("--set source.0.position=[0.5]", "add a `signal`"),
        ("--set source.0.position=[5] --set source.0.signal={type='ricker',frequency=3}", "lies outside the domain"),
        ("--set network.hidden=[0]", "must be from 1 to"),
        ("--set network.hidden=[30000,30000]", "parameters in all"),
        ("--set sampling.interior=1e12", "must be from 1 to 5000000"),
        ("--set network.hidden=[200,200] --set sampling.interior=1e6", "the limit is 8"),
        ("--set network.hidden=[8] --set precision=f64 --device gpu", "cannot compute f64"),
    ] {
        desk.assert_refuses(&format!("train string.toml {options}"), expected);
    }
    desk.assert_refuses("train missing.toml", "missing.toml: cannot read it");
    desk.assert_refuses("init strng", "a similar value exists: 'string'");
}

#[test]
fn the_field_an_unknown_or_a_guess_is_explained_where_it_cannot_be() {
    let desk = Desk::new();
    for (setting, expected) in [
        ("source.0.value=-4*u", "source.0.value: `u` is the field being solved for"),
        ("source.0.value=u(x,t)", "`u` is the field being solved for"),
        ("boundary.default.value=u_t", "`u_t` is the field being solved for"),
        ("constants.a=2*t", "unknown name `t`: this value cannot vary along such an axis"),
        ("boundary.default.signal=unknown", "boundary.default.signal: only medium.speed, initial.u"),
        ("boundary.default.signal={type='unknown'}", "boundary.default.signal.type: only medium.speed"),
        ("source.0.position=unknown", "for an unknown number, write { guess = ... }"),
        ("constants.c=unknown", "for an unknown number, write { guess = ... }"),
        ("boundary.default.signal={guess=1}", "boundary.default.signal: takes no guess"),
        ("source.0.position={guess=0.5}", "source.0.position: takes no guess"),
        ("boundary.default.aperture={type='phased_array',radius=1,elements={guess=4}}", "elements: takes no guess"),
    ] {
        desk.assert_refuses(&format!("check string.toml --set {setting}"), expected);
    }
}
