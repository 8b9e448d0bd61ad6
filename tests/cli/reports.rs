use super::*;

/// The frames of a PNG, and the share of its first that is neither white nor grey.
pub fn inspect(png: &[u8]) -> (u32, f64) {
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    let coloured = pixels.chunks(3).filter(|pixel| pixel[0].abs_diff(pixel[2]) > 30).count();
    (
        reader.info().animation_control.map_or(1, |control| control.num_frames),
        3.0 * coloured as f64 / pixels.len() as f64,
    )
}

#[test]
fn every_run_has_its_pictures_in_a_page_that_needs_no_other_file() {
    let desk = Desk::new();
    let rough = "--set auto.tolerance=1e-1 --set reference.tolerance=1e-1 --set domain.t=[0,0.2]";
    for (dimensions, axes) in [(1, ""), (2, "--set domain.y=[0,1]"), (3, "--set domain.y=[0,1] --set domain.z=[0,1]")] {
        desk.stdout(&format!("train string.toml {rough} {axes} --set boundary={{default='neumann',x_min='dirichlet',x_max='dirichlet'}} --out run{dimensions}"));
        let names = ["maps", "snapshots", "error", "loss", "animation"];
        for name in &names[..if dimensions == 2 { 5 } else { 4 }] {
            let (frames, coloured) = inspect(&desk.bytes(&format!("run{dimensions}/{name}.png")));
            assert!(
                frames == if *name == "animation" { 24 } else { 1 }
                    && coloured > if *name == "maps" { 0.1 } else { 1e-4 },
                "{name}"
            );
        }
        let page = desk.text(&format!("run{dimensions}/report.html"));
        assert_eq!(
            [page.matches("src=\"data:").count(), page.matches("src=").count()],
            [if dimensions == 2 { 5 } else { 4 }; 2]
        );
    }
    assert!(
        desk.text("run1/history.csv")
            .starts_with("window,stage,optimizer,step,loss,initial,initial_velocity,pde,x_max,x_min\n")
    );
}

#[test]
fn a_grid_goes_to_vtk_with_its_first_axis_fastest() {
    use base64::prelude::*;
    let desk = Desk::new();
    desk.stdout("fdm string.toml --set domain.y=[1,3] --set initial.u=x+10*y --set boundary.default=neumann --set reference.cells=[4,8] --snapshots 0,1 --out field.pvd");
    assert!(desk.text("field.pvd").contains(r#"timestep="1" file="field.images/1.vti""#));
    let text = desk.text("field.images/0.vti");
    assert!(text.contains(r#"WholeExtent="0 4 0 8 0 0" Origin="0 1 0" Spacing="0.25 0.25 1""#), "{text}");
    let bytes = BASE64_STANDARD.decode(text.split("binary\">").nth(1).unwrap().split('<').next().unwrap()).unwrap();
    let values: Vec<f64> = bytemuck::pod_collect_to_vec(&bytes[8..]);
    assert_close(&[values[0], values[1], values[5], values.len() as f64], &[10.0, 10.25, 12.5, 45.0], 1e-12);
}

#[test]
fn completions_and_the_schema_follow_the_commands_and_the_keys() {
    let desk = Desk::new();
    assert!(desk.stdout("completions bash").contains("--resume"));
    let schema = desk.json("schema");
    assert!(
        schema["definitions"]["Medium"]["properties"]["speed"].is_object() && schema["additionalProperties"] == false
    );
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let desk = Desk::new();
    for line in ["fdm string.toml --points points.csv", "completions zsh", "check string.toml"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = desk.command(line).stdout(writer).output().unwrap();
        assert!(output.status.success() && !String::from_utf8(output.stderr).unwrap().contains("error:"), "{line}");
    }
}
