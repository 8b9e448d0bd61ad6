//! Which of a machine's cards a scheduler has given to this process. Graphics drivers do not read its variables.

/// Slurm sets the one for the cards' maker.
const LISTS: [&str; 4] = ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "GPU_DEVICE_ORDINAL"];

/// Indices into the cards' bus `addresses`, or `None` if nothing restricts them.
pub fn allocated(addresses: &[&str], variable: impl Fn(&str) -> Option<String>) -> Option<Vec<usize>> {
    let Some(list) = LISTS.into_iter().find_map(&variable) else {
        return variable("SLURM_JOB_ID").map(|_| Vec::new());
    };
    let is_card = |entry: &&str| entry.parse::<usize>().is_ok() || entry.starts_with("GPU-");
    let entries: Vec<&str> = list.split(',').map(str::trim).filter(is_card).collect();
    // Where a control group hides the other cards, the list may still have the numbers of the whole node.
    if entries.len() >= addresses.len() {
        return Some((0..addresses.len()).collect());
    }
    let index = |entry: &&str| entry.parse().ok().or_else(|| addresses.iter().position(|at| has_uuid(at, entry)));
    Some(entries.iter().filter_map(index).filter(|index| *index < addresses.len()).collect())
}

fn has_uuid(address: &str, uuid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/driver/nvidia/gpus/{address}/information"))
        .is_ok_and(|text| text.contains(uuid))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_gets_only_the_cards_in_its_list() {
        let ours = |cards: usize, set: &[(&str, &str)]| {
            let variable = |name: &str| set.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
            allocated(&vec!["0000:00:00.0"; cards], variable)
        };
        let job = ("SLURM_JOB_ID", "7");
        assert_eq!(ours(4, &[]), None);
        assert_eq!(ours(4, &[job]), Some(vec![]));
        assert_eq!(ours(4, &[job, ("CUDA_VISIBLE_DEVICES", "1,3")]), Some(vec![1, 3]));
        assert_eq!(ours(1, &[job, ("ROCR_VISIBLE_DEVICES", "2")]), Some(vec![0]));
        for none in ["", "-1", "NoDevFiles"] {
            assert_eq!(ours(1, &[("CUDA_VISIBLE_DEVICES", none)]), Some(vec![]));
        }
    }
}
