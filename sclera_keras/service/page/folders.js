// Who is who in a folder that has a sub-folder for each person. It is read as `gallery import` reads it.

const PICTURE = /\.(jpe?g|jfif|png|tiff?|bmp|webp|hei[cf]|mpo|avif|gif|jp2|p[pg]m|mp4|m4v|mov|webm|mkv|avi)$/i;
const CLUTTER = /^(\..*|[@#](eadir|tmp|sharebin|recycle|snapshot|recently-snapshot|__thumb)|~snapshot|__macosx|\$recycle\.bin|_?thumb(s|nails))$/i;
const MASK = /\/(masks?|labels|annotations|gt|ground_?truth|predictions|binarised)\//i;
const PART_OF_A_PERSON = /^((left|right)([ _-]eye)?|l|r|videos|masks|images|photographs|photos)$/i;

const inOrder = new Intl.Collator("en", { numeric: true }).compare;

/** A folder's name writes as %2F what it cannot hold. */
function idOf(folder) {
  try {
    return decodeURIComponent(folder).trim().normalize();
  } catch {
    return folder.trim().normalize();
  }
}

/**
 * Sort what a folder input gives into `people`, each an `id` with its `files`, and the names of `loose` pictures.
 * It `isOnePerson` if the sub-folders seem to be parts of one.
 */
export function peopleIn(files) {
  const folders = new Map();
  const loose = [];
  for (const file of files.toSorted((first, second) => inOrder(first.webkitRelativePath, second.webkitRelativePath))) {
    const [, folder, ...below] = file.webkitRelativePath.split("/");
    if ([folder, ...below].some((part) => CLUTTER.test(part))) continue;
    const isPicture = PICTURE.test(file.name) && !MASK.test(`/${below.join("/")}`);
    if (below.length && !folders.has(folder)) folders.set(folder, []);
    if (isPicture && below.length) folders.get(folder).push(new File([file], below.join(" › "), { type: file.type }));
    else if (isPicture) loose.push(file.name);
  }
  const isOnePerson = [...folders.keys()].every((name) => PART_OF_A_PERSON.test(name)) || (loose.length > 0 && folders.size === 1);
  return { people: [...folders].map(([folder, own]) => ({ id: idOf(folder), files: own })), loose, isOnePerson };
}

/** As many of one person's `files` as a request may carry, taken from all through them. */
export function withinLimits(files, { files: most, megabytes }) {
  const count = Math.min(most, files.length);
  let room = 0.98 * megabytes * 1e6; // the form has words of its own
  const spread = Array.from({ length: count }, (_, index) => files[Math.floor((index * files.length) / count)]);
  return spread.filter(({ size }) => size <= room && (room -= size) >= 0);
}
