//! Finding the name that someone probably meant.

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let tolerance = name.chars().count().div_ceil(3);
    let lowered = name.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().abs_diff(name.len()) <= tolerance)
        .map(|candidate| {
            (strsim::osa_distance(&lowered, &candidate.as_ref().to_lowercase()), candidate)
        })
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// A clause to end a message with, or nothing if no candidate is near.
pub fn did_you_mean<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> String {
    nearest(name, candidates)
        .map(|near| format!("; did you mean `{}`?", near.as_ref()))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_names() {
        let names = ["contents", "context", "mode", "makedirs"];
        assert_eq!(nearest("content", names), Some("contents"));
        assert_eq!(nearest("mdoe", names), Some("mode"));
        assert_eq!(nearest("platform", names), None);
    }
}
