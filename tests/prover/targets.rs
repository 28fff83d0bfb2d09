//! Table targets for the sets that nothing else reads, some with keys, modes and children.

use serde_json::{Value, json};

use super::generator::Generator;
use super::sets::{Kind, Set};

impl Generator {
    pub fn add_targets(&mut self) {
        let steps: Vec<String> = self.case.section("steps").map(|(_, step)| step.to_string()).collect();
        let is_read = |set: &Set| steps.iter().any(|step| step.contains(&format!("\"{}\"", set.path)));
        let is_end = |set: &&Set| set.path.starts_with('s') && !set.in_tree && !is_read(set);
        let mut chosen: Vec<Set> = self.sets.iter().filter(is_end).cloned().collect();
        chosen.retain(|set| !set.path.contains('.') || set.path.ends_with(".rejected") || self.random.bool());
        if chosen.is_empty() || self.one_in(2) {
            chosen.push(self.input());
        }
        for set in chosen {
            self.add_target(&set);
        }
    }

    fn add_target(&mut self, set: &Set) {
        let (name, mut target) = self.target(set);
        if self.one_in(3) {
            self.add_key(set, &mut target);
        }
        let modes =
            if target.get("key").is_some() { &["upsert", "sync", "replace"][..] } else { &["append", "replace"] };
        if self.one_in(3) {
            (target["mode"], target["allow_deletes"]) = (json!(self.any(modes)), json!(true));
        }
        let children: Vec<Set> =
            self.sets.iter().filter(|child| child.ancestors.last() == Some(&set.path)).cloned().collect();
        if let Some(child) = self.random.choice(children).filter(|_| self.one_in(2)) {
            let (child_name, mut child) = self.target(&child);
            child["parent"] = json!(name);
            self.case.0["targets"][child_name] = child;
        } else if !set.ancestors.is_empty() && self.one_in(4) {
            target["keep_empty"] = json!(true);
        }
        self.case.0["targets"][name] = target;
    }

    /// Generated ids show the order of the records.
    fn target(&mut self, set: &Set) -> (String, Value) {
        let name = self.name("t");
        let mut fields = super::expressions::Entries::new();
        let few = self.one_in(3);
        for field in &set.fields {
            if fields.is_empty() || !(few || field.by_step) || self.one_in(3) {
                fields.insert(self.name("v"), json!(field.path));
            }
        }
        if self.one_in(4) {
            self.entry(set, &mut fields);
        }
        let mut target = json!({ "from": set.path, "fields": fields });
        if !self.one_in(5) {
            target["id"] = json!(format!("id_{name}"));
        }
        (name, target)
    }

    fn add_key(&mut self, set: &Set, target: &mut Value) {
        let guess = self.field(set, Kind::Tokens).filter(|_| self.one_in(3)).map(|field| vec![field]);
        let Some(key) = self.random.choice(set.keys.clone()).filter(|key| !key.is_empty()).or(guess) else { return };
        let names: Vec<String> = key.iter().map(|_| self.name("v")).collect();
        for (name, field) in names.iter().zip(key) {
            target["fields"][name] = json!(field);
        }
        target["key"] = json!(names);
    }
}
